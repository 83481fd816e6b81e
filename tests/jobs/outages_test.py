"""The provider `gcp-tpu` when calls fail, with a few lines of shell for gcloud and ssh.

cloud_test.py has the real ones, which take too long to fail this often. A node here is a folder.
"""

import tarfile
import unittest

from hosts import wait_until
from job_case import PATIENT, JobCase, files_in, until

# Each line of ~/VERB.errors fails one call, and a create only after it has made the node.
GCLOUD = r"""
    verb=$4 node=$HOME/nodes/$5 errors=$HOME/$4.errors
    fail() { echo "ERROR: (gcloud.compute.tpus.tpu-vm.$verb) $1" >&2; exit 1; }
    [ $verb != create ] || mkdir "$node"
    if [ -s "$errors" ]; then error=$(head -n 1 "$errors"); sed -i 1d "$errors"; fail "$error"; fi
    [ -d "$node" ] || fail "NOT_FOUND: Resource 'projects/p/locations/z/nodes/$5' was not found"
    case $verb in
      create | describe) printf '{"state": "READY", "labels": {"kerata-job": "%s"}}' "$(echo "$5" | cut -d - -f 2)" ;;
      delete) rm -r "$node" ;;
    esac"""

# The file ~/break fails one call.
SSH = r"""
    for line; do :; done
    [ "$line" != tpu ] || exit 0
    if rm "$HOME/break" 2> /dev/null; then exit 255; fi
    echo "$line" >> "$HOME/calls"
    cd "$HOME"/nodes/* && exec sh -c "$line"
"""

NO_NETWORK = "ConnectionError: Max retries exceeded"


class Outages(JobCase):
    def setUp(self):
        super().setUp()
        self.nodes = self.home / "nodes"
        self.nodes.mkdir()
        for name, script in {"gcloud": GCLOUD, "ssh": SSH, "python3": "", "kerata": ""}.items():
            self.replace_program(name, script)
        with tarfile.open(self.home / "kerata.tar", "w") as archive:
            archive.add(self.folder / "programs/kerata", "top/bin/kerata")

    def rented(self, script, *options):
        tpu = ["--provider", "gcp-tpu", "--zone", "z", "--project", "p", "--accelerator-type", "v5litepod-8"]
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


if __name__ == "__main__":
    unittest.main()
