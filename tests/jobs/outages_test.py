"""The provider `gcp-tpu` when calls fail, with a few lines of shell for gcloud and ssh.

cloud_test.py has the real ones, which take too long to fail this often. A node here is a folder.
"""

import json
import os
import tarfile
import unittest

import tpu_runtime
from hosts import wait_until
from job_case import PATIENT, JobCase, files_in, until

# Each line of ~/VERB.errors fails one call, and a create only after it has made the node. A node's own calls have
# ~/node-VERB.errors. A node has its zone and its health in files.
GCLOUD = r"""
    verb=$4 node=$HOME/nodes/$5 errors=$HOME/${ON_NODE:+node-}$4.errors
    for word; do case $word in --zone=*) zone=${word#*=} ;; esac; done
    fail() { echo "ERROR: (gcloud.compute.tpus.tpu-vm.$verb) $1" >&2; exit 1; }
    show() {
      printf '{"name": "nodes/%s", "state": "READY", "health": "%s", "labels": {"kerata-job": "%s"}}' \
        "$1" "$(cat "$HOME/nodes/$1/health" 2> /dev/null)" "$(echo "$1" | cut -s -d - -f 2)"
    }
    [ $verb != create ] || { mkdir "$node"; echo $zone > "$node/zone"; }
    if [ -s "$errors" ]; then error=$(head -n 1 "$errors"); sed -i 1d "$errors"; fail "$error"; fi
    if [ $verb = list ]; then
      printf [; for name in $(ls "$HOME/nodes"); do
        if grep -qx $zone "$HOME/nodes/$name/zone"; then printf "$comma"; show $name; comma=,; fi
      done; printf ]; exit
    fi
    grep -qsx $zone "$node/zone" || fail "NOT_FOUND: Resource 'projects/p/locations/$zone/nodes/$5' was not found"
    case $verb in
      create | describe) show $5 ;;
      ssh) echo $5 > "$HOME/connected" ;;
      delete) rm -r "$node" ;;
    esac"""

# The file ~/break fails one call.
SSH = r"""
    for line; do :; done
    [ "$line" != tpu ] || exit 0
    if rm "$HOME/break" 2> /dev/null; then exit 255; fi
    echo "$line" >> "$HOME/calls"
    cd "$HOME/nodes/$(cat "$HOME/connected")" && ON_NODE=1 exec sh -c "$line"
"""

NO_NETWORK = "ConnectionError: Max retries exceeded"


class RentedCase(JobCase):
    def setUp(self):
        super().setUp()
        self.nodes = self.home / "nodes"
        self.nodes.mkdir()
        for name, script in {"gcloud": GCLOUD, "ssh": SSH, "python3": "", "kerata": ""}.items():
            self.replace_program(name, script)
        with tarfile.open(self.home / "kerata.tar", "w") as archive:
            archive.add(self.folder / "programs/kerata", "top/bin/kerata")

    def rented(self, script, *options, zone="z"):
        tpu = ["--provider", "gcp-tpu", "--zone", zone, "--project", "p", "--accelerator-type", "v5litepod-8"]
        arguments = ["--archive", self.home / "kerata.tar", "--retry-seconds", 0.01, *options]
        return ["submit", *tpu, *arguments, "--", "sh", "-c", script]

    def fail_calls(self, verb, *errors):
        (self.home / f"{verb}.errors").write_text("".join(f"{error}\n" for error in errors))

    def break_connection(self):
        (self.home / "break").touch()
        wait_until(lambda: not (self.home / "break").exists(), "the connection to break")

    def assert_no_node(self):
        self.assertEqual(list(self.nodes.iterdir()), [])
        self.assertEqual(self.sql("SELECT machine FROM attempts WHERE NOT released"), [])


class Outages(RentedCase):
    def test_a_create_that_was_sent_twice_leaves_no_machine(self):
        self.fail_calls("create", "ALREADY_EXISTS: Resource 'projects/p/locations/z/nodes/n' already exists")
        self.job(*self.rented("true"))
        self.assertEqual(self.outcomes(), ["not-created", "succeeded"])
        self.assert_no_node()

    def test_nor_does_one_that_took_the_last_of_the_quota(self):
        self.fail_calls("create", "RESOURCE_EXHAUSTED: Quota limit 'TPUs' has been exceeded.")
        self.assertIn("Quota limit", self.job(*self.rented("true"), code=1).stderr)
        self.assert_no_node()

    def test_deleting_outlasts_a_long_outage(self):
        self.fail_calls("delete", *[NO_NETWORK] * 9)
        self.job(*self.rented("true"))
        self.assert_no_node()

    def test_but_not_the_users_patience(self):
        self.fail_calls("delete", *[NO_NETWORK] * 10000)
        runner = self.start(*self.rented("touch result"))
        self.wait_for(runner, NO_NETWORK)
        runner.terminate()
        self.assert_exits(runner, 1)
        self.assertIn("may still exist", runner.transcript())
        self.assertEqual(files_in(self.work), {"result": ""})

    def test_breaks_that_are_not_in_a_row_cost_no_machine(self):
        runner = self.start(*self.rented(f"echo ready; {until('go')}", "--sync-seconds", 1000))
        self.wait_for(runner, "ready")
        calls = self.home / "calls"
        for _ in range(7):
            self.break_connection()
            calls.write_text("")
            wait_until(lambda: calls.read_text().count(" poll ") >= 2, "the runner to be back")
        (self.home / "go").touch()
        self.assert_exits(runner, 0)
        self.assertEqual(self.outcomes(), ["succeeded"])

    def test_a_refused_login_does_not_delete_a_running_command(self):
        runner = self.start(*self.rented(PATIENT))
        self.wait_for(runner, "ready")
        self.fail_calls("ssh", "Required 'compute.projects.get' permission for 'projects/p'")
        self.break_connection()
        self.assert_exits(runner, 1)
        self.assertRegex(runner.transcript(), "compute.projects.get is missing.*\n.*kerata job resume 1")
        self.job("cancel", 1)
        self.assertEqual(files_in(self.work), {"last": "saved\n"})
        self.assert_no_node()

    def test_a_refused_first_login_deletes_the_machine(self):
        self.fail_calls("ssh", "Required 'compute.projects.get' permission for 'projects/p'")
        self.assertIn("compute.projects.get is missing", self.job(*self.rented("true"), code=1).stderr)
        self.assert_no_node()


class Machines(RentedCase):
    def test_libtpu_is_installed_by_a_python_for_which_it_has_no_wheel(self):
        self.replace_program("python3", tpu_runtime.PYTHON3)
        self.environment |= tpu_runtime.offer_libtpu(self.folder / "wheels")
        script = "cat ../kerata/share/kerata/plugins/libtpu/libtpu.so; ! python3 -m pip download -q libtpu"
        self.assertRegex(self.job(*self.rented(script)).stdout, "(?s)a stand-in.*No matching distribution")

    def test_variables_cross_ssh_as_input_into_a_private_folder(self):
        self.job(*self.rented("echo $KEY $(stat -c %a ..) > out", "--env", "KEY=open-sesame"))
        self.assertEqual(files_in(self.work), {"out": "open-sesame 700\n"})
        self.assertNotIn("sesame", (self.home / "calls").read_text())

    def test_work_that_a_link_leads_to_comes_back_in_its_place(self):
        (self.home / "disk").mkdir()
        (self.home / "disk/old").write_text("0")
        script = """cd "$HOME/disk"; echo 1 > new; cd - > /dev/null
                    for name in old new; do ln -s "$HOME/disk/$name" .; done; ln -s "$HOME/disk" ."""
        self.job(*self.rented(script))
        self.assertEqual([path.name for path in self.work.iterdir() if path.is_symlink()], ["old"])
        self.assertEqual(files_in(self.work), {"old": "0", "new": "1\n", "disk/new": "1\n"})

    def test_one_that_may_not_delete_itself_gets_no_work(self):
        for number, (verb, permission) in enumerate([("describe", "get"), ("delete", "delete")], start=1):
            self.fail_calls(f"node-{verb}", f"PERMISSION_DENIED: Permission 'tpu.nodes.{permission}' denied")
            done = self.job(*self.rented("touch ran"), code=1)
            self.assertRegex(done.stderr, f"delete itself.*tpu.nodes.{permission} is missing.*\n.*--service-account")
            self.assertEqual((self.outcomes(number), files_in(self.work)), (["failed"], {}))
            self.assert_no_node()

    def test_unless_the_user_allows_it_or_the_refusal_passes(self):
        self.fail_calls("node-delete", "PERMISSION_DENIED: Permission 'tpu.nodes.delete' denied")
        self.assertRegex(self.job(*self.rented("true", "--allow-no-timer")).stderr, "warning.*delete itself")
        self.fail_calls("node-delete", NO_NETWORK)
        self.job(*self.rented("true"))
        self.assertEqual(self.outcomes(2), ["succeeded"])

    def test_one_in_maintenance_is_replaced_though_it_answers(self):
        hangs = f"[ ! -e last ] || exit 0; echo UNHEALTHY_MAINTENANCE > ../../health; {PATIENT}"
        self.assertIn("going down for maintenance", self.job(*self.rented(hangs)).stderr)
        self.assertEqual((self.outcomes(), files_in(self.work)), (["preempted", "succeeded"], {"last": "saved\n"}))
        self.assert_no_node()

    def test_a_command_that_fails_in_maintenance_is_not_to_blame(self):
        script = "[ ! -e tried ] || exit 0; touch tried; echo UNHEALTHY_MAINTENANCE > ../../health; exit 1"
        self.job(*self.rented(script))
        self.assertEqual(self.outcomes(), ["preempted", "succeeded"])


class Leftovers(RentedCase):
    def add_node(self, name, zone):
        (self.nodes / name).mkdir()
        (self.nodes / name / "zone").write_text(f"{zone}\n")

    def leave_over(self, zone):
        """As when a create takes effect after the runner has looked."""
        machine = json.loads(self.job(*self.rented("true", "--json", zone=zone)).stdout)["attempts"][0]["machine"]
        self.add_node(machine, zone)
        return f"projects/p/locations/{zone}/nodes/{machine}"

    def test_a_job_ends_by_looking_in_every_zone_used(self):
        leftover = self.leave_over("east")
        self.assertIn(f"{leftover} was left over", self.job(*self.rented("true", zone="west")).stderr)
        self.assert_no_node()

    def test_a_sweep_spares_open_jobs_and_strangers(self):
        runner = self.start(*self.rented(f"echo ready; {until('go')}", zone="east"))
        self.wait_for(runner, "ready")
        runner.kill()
        runner.wait()
        [running] = os.listdir(self.nodes)
        leftover = self.leave_over("west")
        for name in ("kerata-stranger-1", "unlabelled"):
            self.add_node(name, "east")
        found = json.loads(self.job("sweep", "--json").stdout)
        unknown = ["projects/p/locations/east/nodes/kerata-stranger-1"]
        self.assertEqual(found, {"deleted": [leftover], "unknown": unknown, "problems": []})
        self.assertEqual(set(os.listdir(self.nodes)), {running, "kerata-stranger-1", "unlabelled"})

    def test_a_zone_that_cannot_be_searched_is_named(self):
        self.leave_over("east")
        self.fail_calls("list", "PERMISSION_DENIED: Permission 'tpu.nodes.list' denied")
        self.assertRegex(self.job("sweep", code=1).stderr, "locations/east.*tpu.nodes.list is missing")


if __name__ == "__main__":
    unittest.main()
