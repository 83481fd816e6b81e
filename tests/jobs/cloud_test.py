"""The provider `gcp-tpu`, with the real gcloud, ssh and sshd, against the stand-in in cloud.py.

It all runs in a network namespace with only loopback. Kerata is unpacked from the archive of `make package`, and then
the checkout, the build and the toolchain are hidden.
"""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import unittest
import zipfile
from pathlib import Path

import cloud
import hosts
import numpy as np
import training
from hosts import wait_until
from job_case import AWKWARD, PATIENT, JobCase

TPU = ["--provider", "gcp-tpu", "--zone", cloud.ZONE, "--accelerator-type", "v5litepod-8"]
TPU += ["--sync-seconds", 0.5, "--retry-seconds", 1]
OWN_MOUNTS = "KERATA_TEST_OWN_MOUNTS"


def setUpModule():
    if OWN_MOUNTS not in os.environ or [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise RuntimeError("run this file as a script: it needs its own mounts, and a network of nothing but loopback")
    Path("/proc/sys/net/ipv4/ip_unprivileged_port_start").write_text("22")

    folder = CloudCase.shared = Path(unittest.enterModuleContext(tempfile.TemporaryDirectory()))
    archive = max(hosts.BUILD.glob("kerata-*.tar.xz"), key=os.path.getmtime)
    for name in ("kerata", "disk"):
        (folder / name).mkdir()
    subprocess.run(
        ["tar", "-xf", archive, "-C", folder / "kerata", "--strip-components=1", "--no-same-owner"], check=True
    )
    for plugin, name in zip(hosts.plugins_for_several_hosts(), ("stand-in.so", "real.so"), strict=True):
        shutil.copy(plugin, folder / name)
    CloudCase.kerata = folder / "kerata/bin/kerata"

    # ssh finds a home here, not in HOME, and must not read the real user's.
    users = f"root:x:0:0::{folder}:/bin/sh\n{cloud.USER}:x:1000:1000::{folder}/disk:/bin/bash\n"
    (folder / "passwd").write_text(users)
    subprocess.run(["mount", "--bind", folder / "passwd", "/etc/passwd"], check=True)
    [toolchain] = re.findall(r"^CMAKE_PREFIX_PATH:\w+=(.+)", (hosts.BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)
    os.chdir("/")
    for place in (toolchain, hosts.BUILD, Path(__file__).resolve().parents[2]):
        subprocess.run(["mount", "-t", "tmpfs", "hidden", place], check=True)


def is_training(words):
    return words[:2] == ["kerata", "train"]


class CloudCase(JobCase):
    def setUp(self):
        super().setUp()
        self.cloud = self.enterContext(cloud.Cloud(self.folder / "cloud", self.home, self.shared / "disk"))
        # gcloud does not quote the path of its known hosts for ssh.
        (self.folder / "keys").mkdir()
        user = {"USER": cloud.USER, "HOME": str(self.folder / "keys"), "KERATA_JOBS": str(self.registry)}
        self.environment = self.cloud.environment(self.folder / "gcloud") | user

    def rented(self, script, *options):
        return ["submit", *TPU, "--project", cloud.PROJECT, *options, "--", "sh", "-c", script]

    def node(self, number):
        wait_until(lambda: len(self.cloud.created) >= number, f"node {number}", 300)
        return self.cloud.created[number - 1]

    def assert_nothing_left(self):
        self.assertEqual([*self.cloud.nodes, *self.cloud.queued], [])
        super().assert_nothing_left()


class Survival(CloudCase):
    def hold_after_progress(self, node):
        """Freezes the training once it has written a new checkpoint, and waits until that is off the machine."""
        pattern = "kerata-job/work/run/*.ckpt"
        wait_until(lambda: node.files("kerata-job/baseline"), "the command to start", 300)
        restored = node.files(pattern)
        wait_until(lambda: set(node.files(pattern)) - set(restored), "a checkpoint", 300)
        self.assertEqual(node.signal(signal.SIGSTOP, is_training), 1)
        self.wait_for_mirror(f"run/{node.files(pattern)[-1].name}")

    def test_preemptions_no_capacity_a_failed_operation_and_a_killed_runner(self):
        generator = np.random.default_rng(0)
        images = generator.integers(0, 256, (2000, 28, 28), dtype=np.uint8)
        np.savez(self.work / "my data.npz", x=images, y=generator.integers(0, 10, 2000))
        train = ["train", "mlp", "--data", "my data.npz", "--device", "cpu", "--threads", "1", "--batch-size", "16"]
        train += ["--epochs", "20", "--validation-split", "0.1"]
        unbroken = [self.kerata, *train, "--output", self.folder / "model.keras"]
        subprocess.run(unbroken, cwd=self.work, env=self.environment, check=True, capture_output=True)

        self.cloud.nodes["theirs"] = cloud.Node(self.cloud, "theirs", {"labels": {"kerata-job": "another"}})
        self.cloud.objects["gs://bucket/setup.sh"] = b'echo "set up with $(cat ../kerata/share/*/*/libtpu/libtpu.so)"'
        self.cloud.creations = [None, cloud.NO_CAPACITY, cloud.NO_CAPACITY, cloud.INTERNAL_ERROR]
        self.environment["CLOUDSDK_CORE_PROJECT"] = cloud.PROJECT
        options = ["--spot", "--file", "my data.npz", "--setup", "gs://bucket/setup.sh"]
        saving = ["--checkpoint-dir", "run", "--checkpoint-every", "100", "--output", "model.keras"]
        runner = self.start("submit", *TPU, *options, "--", "kerata", *train, *saving)
        self.addCleanup(lambda: print(runner.transcript(), self.job("logs", 1).stdout))

        # The connection breaks, which costs no machine. Then the machine vanishes without notice.
        self.wait_for(runner, "creating the machine")
        node = self.node(1)
        self.assertEqual(node.fields["schedulingConfig"].get("spot"), True)
        self.hold_after_progress(node)
        self.assertGreater(node.drop_connections(), 0)
        wait_until(lambda: (node.folder / "console").read_text().count("Accepted") == 2, "a new login", 300)
        self.wait_for_polling(node)
        node.preempt()

        # This one gives notice: the command saves, and that checkpoint is the one to go on from.
        node = self.node(2)
        self.hold_after_progress(node)
        node.signal(signal.SIGTERM, is_training)
        node.signal(signal.SIGCONT, is_training)
        self.wait_for(runner, "was told to stop")
        node.preempt()

        # The runner is killed. Its successor takes over the same machine, in the same project, and loses it too.
        node = self.node(3)
        self.hold_after_progress(node)
        runner.kill()
        runner.wait()
        self.assertRegex(self.job("list").stderr, f"{node.name}.*kerata job resume 1")
        self.environment["CLOUDSDK_CORE_PROJECT"] = "another-project"
        runner = self.start("resume", 1)
        self.wait_for_polling(node)
        node.preempt()

        self.assert_exits(runner, 0)
        outcomes = ["preempted", "no-capacity", "no-capacity", "not-created", "preempted", "preempted", "succeeded"]
        self.assertEqual(self.outcomes(), outcomes)
        weights = [zipfile.Path(f / "model.keras", "model.weights.h5").read_bytes() for f in (self.folder, self.work)]
        self.assertTrue(weights[0] == weights[1])
        log = self.job("logs", 1).stdout
        self.assertEqual((log.count("set up with a stand-in"), log.count("Resuming from")), (4, 3))
        waits = [float(seconds) for seconds in re.findall(r"asking again in ([\d.]+) s", log)]
        self.assertTrue(waits[0] <= 1 < waits[1] <= 2 < waits[2] <= 4, waits)
        self.assertEqual(self.cloud.nodes.pop("theirs").name, "theirs")
        self.assert_nothing_left()

    def wait_for_polling(self, node):
        """Adds a line to the machine's log, and waits until the runner has read it."""
        [log] = node.files("kerata-job/log")
        with log.open("a") as file:
            print(f"still on {node.name}", file=file)
        query = f"SELECT 1 FROM log WHERE instr(text, CAST('still on {node.name}' AS BLOB))"
        wait_until(lambda: self.sql(query), "the runner to read the log", 300)


class Slices(CloudCase):
    def on_slice(self, cores, *options):
        tpu = [word if word != "v5litepod-8" else f"v5litepod-{cores}" for word in TPU]
        return ["submit", *tpu, "--project", cloud.PROJECT, "--spot", *options, "--"]

    def test_the_preemption_of_one_host_restarts_all_from_the_last_checkpoint(self):
        training.write_model(self.work / "model.json", hidden=347)
        training.write_data(self.work / "data.npz", rows=129)
        train = ["train", "model.json", "--data", "data.npz", "--loss", "sparse_categorical_crossentropy"]
        for name, rate in {"initial": "0", "one": "0.002"}.items():
            alone = [self.kerata, *train, "--optimizer", "sgd", "--learning-rate", rate, "--epochs", "60"]
            alone += ["--device", "cpu", "--output", self.folder / f"{name}.keras"]
            subprocess.run(alone, cwd=self.work, env=self.environment, check=True, capture_output=True)
        train += ["--optimizer", "sgd", "--learning-rate", "0.002", "--epochs", "60", "--device", "xla-cpu"]
        train += ["--shard", "weights", "--checkpoint-dir", "run", "--checkpoint-every", "10", "--output", "all.keras"]
        options = ["--file", "model.json", "--file", "data.npz", "--env", "KERATA_XLA_CPU_DEVICES=1"]
        options += ["--env", f"KERATA_PJRT_PLUGIN={self.shared}/stand-in.so"]
        options += ["--env", f"KERATA_TEST_REAL_PLUGIN={self.shared}/real.so"]
        for job, cores in enumerate((16, 32), start=1):
            runner = self.start(*self.on_slice(cores, *options), "kerata", *train)
            self.addCleanup(lambda runner=runner, job=job: print(runner.transcript(), self.job("logs", job).stdout))
            node = self.node(2 * job - 1)
            wait_until(lambda node=node: node.files("kerata-job/work/run/*.ckpt"), "a checkpoint", 300)
            self.assertEqual(node.others[-1].signal(signal.SIGSTOP, is_training), 1)
            wait_until(lambda: list(self.registry.glob("**/mirror/run/*.ckpt")), "its copy", 300)
            node.fields["state"] = "PREEMPTED"
            node.others[-1].power_off()
            self.assert_exits(runner, 0)
            self.assertEqual(self.outcomes(job), ["preempted", "succeeded"])
            self.assertRegex(self.job("logs", job).stdout, f"(?s){cores // 8} hosts with.*Resuming from")
            files = self.folder / "initial.keras", self.work / "all.keras", self.folder / "one.keras"
            self.assertLess(training.disagreement(*files), 1e-3)
            self.assert_nothing_left()

    def test_a_command_that_fails_on_another_host_fails_the_job(self):
        script = (
            'if [ "$KERATA_HOST" = 1 ]; then echo "no luck on $KERATA_HOST of $KERATA_HOSTS"; exit 3; fi; sleep 600'
        )
        self.assertIn("exit code 3", self.job(*self.on_slice(16), "sh", "-c", script, code=1).stderr)
        self.assertIn("host 1 has failed\nno luck on 1 of 2", self.job("logs", 1).stdout)
        self.assert_nothing_left()

    def test_a_job_that_is_stopped_leaves_the_queue(self):
        self.cloud.has_capacity = False
        runner = self.start(*self.on_slice(16), "true")
        [queued] = wait_until(lambda: list(self.cloud.queued.values()), "a request", 300)
        self.assertIn("spot", queued)
        self.assertIn("validUntilTime", queued["queueingPolicy"])
        runner.send_signal(signal.SIGINT)
        runner.wait(300)
        self.assertEqual(self.cloud.created, [])
        self.assert_nothing_left()


class Endings(CloudCase):
    def test_words_cross_ssh_as_they_are_and_a_failure_is_not_retried(self):
        show = "import json, os, sys; json.dump([*sys.argv[1:], os.environ['KEY']], open('words', 'w')); sys.exit(3)"
        options = ["--project", cloud.PROJECT, "--env", "KEY=it's\n$x"]
        done = self.job("submit", *TPU, *options, "--", "python3", "-c", show, *AWKWARD, code=1)
        self.assertIn("exit code 3", done.stderr)
        self.assertEqual(json.loads((self.work / "words").read_text()), [*AWKWARD, "it's\n$x"])
        self.assertEqual((self.outcomes(), sorted(os.listdir(self.work))), (["failed"], ["words"]))
        self.assert_nothing_left()

    def test_cancel_names_a_missing_permission_and_can_be_tried_again(self):
        runner = self.start(*self.rented(PATIENT, "--preemptible"))
        self.wait_for(runner, "ready", seconds=300)
        self.assertEqual(self.node(1).fields["schedulingConfig"].get("preemptible"), True)
        self.cloud.denied = {"tpu.nodes.delete"}
        runner.send_signal(signal.SIGINT)
        self.assert_exits(runner, 1)
        self.assertRegex(runner.transcript(), "may still exist.*the permission tpu.nodes.delete is missing")
        self.assertEqual((self.work / "last").read_text(), "saved\n")
        self.assertIn(self.node(1).name, self.job("list").stderr)
        self.cloud.denied = set()
        self.job("cancel", 1)
        self.assert_nothing_left()

    def test_a_job_that_is_locked_out_of_its_machine_can_be_resumed(self):
        runner = self.start(*self.rented("echo ready; until [ -e ~/go ]; do sleep 0.2; done; touch end"))
        self.wait_for(runner, "ready", seconds=300)
        self.cloud.denied = {"tpu.nodes.get"}
        self.node(1).drop_connections()
        self.assert_exits(runner, 1)
        self.assertRegex(runner.transcript(), "tpu.nodes.get is missing.*\n.*kerata job resume 1")
        self.cloud.denied = set()
        self.node(1).files("kerata-job")[0].with_name("go").touch()
        self.job("resume", 1)
        self.assertEqual((self.outcomes(), os.listdir(self.work)), (["succeeded"], ["end"]))
        self.assert_nothing_left()

    def test_the_timer_deletes_the_machine_of_a_runner_that_died_while_creating_it(self):
        self.cloud.creations = [lambda _: runner.kill()]
        runner = self.start(*self.rented("true", "--max-hours", 30 / 3600))
        self.assert_exits(runner, -signal.SIGKILL)
        self.assertIn(self.node(1).name, self.job("list").stderr)
        wait_until(lambda: self.cloud.deleted, "the timer", 300)
        self.assertIn("out-of-time", self.job("resume", 1, code=1).stderr)
        self.assert_nothing_left()

    def test_a_machine_without_the_label_is_left_alone(self):
        def replace(node):
            node.fields["labels"] = {"kerata-job": "another"}
            runner.kill()

        self.cloud.creations = [replace]
        runner = self.start(*self.rented("true"))
        self.assert_exits(runner, -signal.SIGKILL)
        self.assertIn("left alone", self.job("cancel", 1).stderr)
        self.assertEqual((list(self.cloud.nodes), self.cloud.deleted), ([self.node(1).name], []))

    def test_a_machine_that_may_not_delete_itself_is_refused_and_a_leftover_is_found(self):
        self.cloud.denied_to_nodes = {"tpu.nodes.delete"}
        self.assertRegex(
            self.job(*self.rented("touch ran"), code=1).stderr, "delete itself.*tpu.nodes.delete is missing"
        )
        self.assertEqual(os.listdir(self.work), [])
        self.assert_nothing_left()
        self.cloud.nodes[self.node(1).name] = self.node(1)
        self.assertIn(f"Deleted {cloud.LOCATION}/nodes/{self.node(1).name}", self.job("sweep").stderr)
        self.assert_nothing_left()

    def test_a_machine_in_maintenance_is_replaced(self):
        def begin_maintenance(node):
            node.fields["health"] = "UNHEALTHY_MAINTENANCE"
            node.power_off()

        self.cloud.creations = [begin_maintenance]
        self.assertIn("going down for maintenance", self.job(*self.rented("true")).stderr)
        self.assertEqual(self.outcomes(), ["preempted", "succeeded"])
        self.assert_nothing_left()

    def test_a_slice_of_several_hosts_is_refused(self):
        self.cloud.creations = [lambda node: node.fields["networkEndpoints"].append({"ipAddress": "127.0.2.1"})]
        self.assertIn("has 2 hosts", self.job(*self.rented("true"), code=1).stderr)
        self.assert_nothing_left()

    def test_refusals_are_named_and_not_retried(self):
        self.cloud.has_quota = False
        self.assertIn("Quota limit 'TPUV5s", self.job(*self.rented("true"), code=1).stderr)
        self.cloud.has_quota = True
        for number, permission in enumerate(["tpu.nodes.create", "compute.projects.get"], start=2):
            self.cloud.denied = {permission}
            self.assertIn(f"the permission {permission} is missing", self.job(*self.rented("true"), code=1).stderr)
            self.assertEqual(len(self.outcomes(number)), 1)
        self.cloud.denied = {"storage.objects.get"}
        done = self.job(*self.rented("true", "--setup", "gs://bucket/setup.sh"), code=2)
        self.assertIn("the permission storage.objects.get is missing", done.stderr)
        self.assert_nothing_left()


if __name__ == "__main__":
    if not (cloud.TOOLS / "bin/gcloud").exists():
        hosts.skip("KERATA_TEST_CLOUD_TOOLS is not set; `make test-full` sets it")
    hosts.isolate()
    if OWN_MOUNTS not in os.environ:
        os.execvpe("unshare", ["unshare", "--mount", *sys.orig_argv], os.environ | {OWN_MOUNTS: "1"})
    unittest.main()
