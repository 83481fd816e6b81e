"""Runs `kerata` on several hosts, each of which sees only its own devices."""

import json
import signal
import subprocess
import unittest
import urllib.error
import urllib.request

import hosts
import numpy as np
import ranks
from training import TrainingTest, disagreement, write_data, write_model

STAND_IN, REAL_PLUGIN = hosts.plugins_for_several_hosts()
FLAGS = "--optimizer sgd --learning-rate 0.002"
ENDLESS = "--epochs 1000000 --checkpoint-dir run --checkpoint-every 10"


class SeveralHosts(TrainingTest):
    def setUp(self):
        super().setUp()
        self.cluster = self.enterContext(ranks.Cluster(4, self.folder))
        write_model(self.folder / "model.json", hidden=347)
        write_data(self.folder / "data.npz", rows=129)  # Five batches, the last of one row.
        self.env |= {
            "KERATA_PJRT_PLUGIN": str(STAND_IN),
            "KERATA_TEST_REAL_PLUGIN": str(REAL_PLUGIN),
            "KERATA_XLA_CPU_DEVICES": "2",
        }

    def start_host(self, number, count, flags, **variables):
        roster = {
            "KERATA_COORDINATOR": f"{self.cluster.hosts[0].address}:8477",
            "KERATA_HOSTS": str(count),
            "KERATA_HOST": str(number),
            "KERATA_HOSTS_SECRET": "0123456789abcdef",
        }
        command = self.command(f"{FLAGS} --device xla-cpu {flags}")
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return self.cluster.hosts[number].start(command, self.env | roster | variables, cwd=self.folder, **pipes)

    def start(self, count, flags, **variables):
        return [self.start_host(number, count, flags, **variables) for number in range(count)]

    def finish(self, processes, code=0):
        said = [process.communicate(timeout=200) for process in processes]
        self.assertEqual([process.returncode for process in processes], [code] * len(processes), said)
        return said

    def expect_error(self, processes, words, code=1):
        for _, errors in self.finish(processes, code):
            self.assertRegex(errors, words)

    def alone(self, flags):
        command = self.command(f"{flags} --device cpu")
        return json.loads(
            subprocess.run(command, cwd=self.folder, env=self.env, capture_output=True, check=True).stdout
        )

    def expect_as_alone(self, result, epochs):
        self.alone("--optimizer sgd --learning-rate 0 --steps-per-epoch 1 --output initial.keras")
        expected = self.alone(f"{FLAGS} --epochs {epochs} --output one.keras")
        self.assertLess(disagreement(*(self.folder / f"{name}.keras" for name in ("initial", "all", "one"))), 1e-3)
        for name, values in expected["history"].items():
            np.testing.assert_allclose(result["history"][name], values, rtol=1e-4, err_msg=name)

    def start_endless(self, count):
        processes = self.start(count, ENDLESS, KERATA_HOST_TIMEOUT="3")
        hosts.wait_until(lambda: list(self.folder.glob("run/*.ckpt")), "a checkpoint")
        return processes

    def test_four_sharded_hosts_and_then_two_train_as_one_does(self):
        self.finish(self.start(4, "--epochs 1 --shard weights --checkpoint-dir run"))
        (out, errors), other = self.finish(
            self.start(2, "--epochs 2 --shard optimizer --checkpoint-dir run --output all.keras")
        )
        self.assertIn("2 hosts with 2 replica(s) each", errors)
        self.assertIn("the end of epoch 1", errors)
        self.assertEqual(other, ("", ""))
        self.assertEqual(json.loads(out)["replicas"], 4)
        self.expect_as_alone(json.loads(out), 2)

    def test_mpirun_starts_hosts_too(self):
        command = self.command(f"{FLAGS} --device xla-cpu --epochs 1 --shard weights --output all.keras")
        [(out, _)] = self.finish([self.cluster.start([command] * 2, apart=False, cwd=self.folder, env=self.env)])
        self.assertEqual(json.loads(out)["replicas"], 4)
        self.expect_as_alone(json.loads(out), 1)

    def test_a_host_that_dies_ends_the_others_by_name(self):
        processes = self.start_endless(4)
        processes.pop(2).kill()
        self.expect_error(processes, r"host 2 \(.*\) has not answered for 3 s")

    def test_the_first_host_falls_silent(self):
        processes = self.start_endless(2)
        self.cluster.hosts[0].unplug()
        self.expect_error(processes[1:], r"host 0 \(10.84.70.1:8477\)")
        self.expect_error(processes[:1], "host 1 .* has not answered")

    def test_a_signal_to_one_host_stops_all_at_a_checkpoint(self):
        processes = self.start_endless(2)
        request = urllib.request.Request("http://10.84.70.1:8477/leave?host=1&hosts=2&code=1", b"")
        with self.assertRaisesRegex(urllib.error.HTTPError, "403"):
            urllib.request.urlopen(request)
        processes[1].send_signal(signal.SIGTERM)
        self.assertIn("the run is saved", self.finish(processes, 75)[0][1])

    def test_a_missing_host_is_named(self):
        present = [self.start_host(number, 4, "", KERATA_JOIN_TIMEOUT="3") for number in (0, 1, 3)]
        self.expect_error(present, "host 2 of 4 did not join within 3 s")
        self.expect_error([self.start_host(1, 2, "", KERATA_JOIN_TIMEOUT="1")], "host 0 .* did not start within 1 s")

    def test_check_passes_a_sound_device_and_names_what_a_faulty_one_gets_wrong(self):
        command = [hosts.KERATA, "check", "--device=xla-cpu", "--only=ot", "--no-timing", "--json"]
        for code, variables in enumerate([{}, {"KERATA_TEST_FAULTY": "1"}]):
            done = subprocess.run(command, env=self.env | variables, capture_output=True, text=True)
            report = json.loads(done.stdout)
            self.assertEqual((done.returncode, report["agrees"]), (code, code == 0))
            self.assertEqual([bool(part["faults"]) for part in report["parts"][:2]], [code == 1] * 2)

    def test_bad_settings_are_refused_by_name(self):
        for name, value in {"KERATA_HOST": "2", "KERATA_HOSTS_SECRET": "", "KERATA_COORDINATOR": "there"}.items():
            self.expect_error([self.start_host(0, 2, "", **{name: value})], name, 2)
        self.expect_error(self.start(2, "", KERATA_PJRT_PLUGIN=str(REAL_PLUGIN)), "xla_cpu_pjrt.so", 2)
        for flags, words in {"--batch-size 16": "disagree", "--shard weights": "disagree on sharding"}.items():
            self.expect_error([self.start_host(0, 2, ""), self.start_host(1, 2, flags)], words, 2)


if __name__ == "__main__":
    hosts.isolate()
    unittest.main()
