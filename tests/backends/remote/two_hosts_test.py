"""A laptop trains on a worker on another host."""

import concurrent.futures
import io
import json
import signal
import subprocess
import tempfile
import threading
import time
import unittest
import zipfile
from pathlib import Path

import h5py
import hosts
from workers import bytes_in_use, serve

MB = 10**6


def weights_in(file):
    """Each array's bytes, the optimizer's too."""
    found = {}
    with zipfile.ZipFile(file) as archive, h5py.File(io.BytesIO(archive.read("model.weights.h5"))) as store:
        store.visititems(lambda name, x: found.update({name: x[()].tobytes()}) if isinstance(x, h5py.Dataset) else None)
    return found


class TwoHosts(unittest.TestCase):
    def setUp(self):
        self.network = self.enterContext(hosts.Network())
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.server, self.laptop = self.network.add_host(), self.network.add_host()
        self.credentials = self.folder / "client.pem"
        self.environment = {"KERATA_CREDENTIALS": str(self.credentials)}

    def serve(self, device, *flags):
        return serve(
            self.server, "--device", device, "--listen", self.server.address, "--credentials", self.folder, *flags
        )

    def train(self, device, *flags, model="mlp", host=None):
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "model.keras")
            command = [hosts.KERATA, "train", model, "--data", "mnist-5k", "--device", device, "--output", output]
            result = (host or self.laptop).run([*command, "--json", *flags], self.environment, timeout=1800)
            self.assertEqual(result.returncode, 0, result.stderr)
            report = json.loads(result.stdout)
            self.assertEqual(report["device"], device)
            return report["history"], report["test"], weights_in(output)

    def expect_same(self, found, expected):
        self.assertEqual(found[:2], expected[:2])
        self.assertGreater(len(expected[2]), 3)
        self.assertEqual([name for name, data in expected[2].items() if found[2][name] != data], [])

    def start_training(self, worker, host=None):
        """Gives the process once it has finished an epoch."""
        command = [hosts.KERATA, "train", "mlp", "--data", "mnist-5k", "--epochs", "100000", "--device", worker.url]
        command += ["--output", self.folder / "never.keras"]
        client = (host or self.laptop).start(command, self.environment, stderr=subprocess.PIPE)
        self.assertTrue(any(line.startswith("Epoch 1/") for line in client.stderr))
        return client

    def train_across(self, pause):
        """Suspends a client in mid-run while `pause` runs, and expects the weights of a run that was left alone."""
        flags, output = ["--epochs", "6"], self.folder / "paused.keras"
        command = [hosts.KERATA, "train", "mlp", "--data", "mnist-5k", "--output", output, *flags]
        client = self.laptop.start(
            [*command, "--device", self.serve("cpu").url], self.environment, stderr=subprocess.PIPE
        )
        self.assertTrue(any(line.startswith("Epoch 1/") for line in client.stderr))
        client.send_signal(signal.SIGSTOP)
        self.assertFalse(output.exists())
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            unbroken = pool.submit(self.train, "cpu", *flags, host=self.server)
            pause()
        client.send_signal(signal.SIGCONT)
        _, errors = client.communicate(timeout=300)
        self.assertEqual(client.returncode, 0, errors)
        self.assertTrue(weights_in(output) == unbroken.result()[2])

    def expect_loss_of_worker(self, client):
        _, errors = client.communicate(timeout=60)
        self.assertEqual(client.returncode, 1)
        self.assertIn(f"lost the worker at grpc://{self.server.address}:8470", errors)

    def expect_refusal(self, command, *words):
        result = self.laptop.run([hosts.KERATA, *command], timeout=15)
        self.assertEqual(result.returncode, 2)
        for word in words:
            self.assertIn(word, result.stderr)

    def expect_memory_back(self, worker, resident):
        hosts.wait_until(lambda: bytes_in_use(worker, self.credentials) == 0, "the worker to free all")
        hosts.wait_until(lambda: hosts.resident_bytes(worker) < resident + 10 * MB, "its memory to fall")

    def conform(self, device, tests):
        environment = self.environment | {"KERATA_TEST_DEVICE": self.serve(device).url}
        command = [hosts.BUILD / "bin/conformance_test", "--gtest_brief=1", f"--gtest_filter={tests}"]
        result = self.laptop.run(command, environment, timeout=1800)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        self.assertRegex(result.stdout, r"PASSED  \] [1-9]\d+ tests")
        print(device, result.stdout.splitlines()[-1])

    def eight_clients(self, device, *flags):
        worker = self.serve(device)
        runs = [[*flags, "--seed", str(seed)] for seed in range(8)]
        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            results = list(pool.map(lambda run: self.train(worker.url, *run), runs))
        self.assertEqual(len({history["loss"][0] for history, _, _ in results}), 8)
        for run, result in zip(runs, results, strict=True):
            self.expect_same(result, self.train(device, *run))


class Quick(TwoHosts):
    def test_conformance_on_cpu(self):
        self.conform("cpu", "*/remote*")

    def test_the_interface_conforms_on_xla_cpu(self):
        self.conform("xla-cpu", "*BackendInterface*/remote")

    def test_a_distant_worker_gives_the_local_weights(self):
        distant = self.network.add_host(delay=0.02)
        worker = self.serve("cpu")
        # Epochs overlap on a worker, also where they end within a pass over the data.
        for flags in ([], ["--steps-per-epoch", "3"]):
            self.expect_same(self.train(worker.url, *flags, host=distant), self.train("cpu", *flags))

    def test_eight_clients_get_their_own_results(self):
        self.eight_clients("cpu", "--epochs", "1")

    def test_a_killed_client_leaves_nothing_behind(self):
        worker = self.serve("cpu")
        before = self.train(worker.url, "--epochs", "1")
        hosts.wait_until(lambda: bytes_in_use(worker, self.credentials) == 0, "the worker to free all")
        resident = hosts.resident_bytes(worker)
        client = self.start_training(worker)
        self.assertGreater(bytes_in_use(worker, self.credentials), 5 * MB)
        client.kill()
        self.expect_memory_back(worker, resident)
        self.expect_same(self.train(worker.url, "--epochs", "1"), before)

    def test_a_paused_client_goes_on_where_it_was(self):
        self.train_across(lambda: time.sleep(12))  # Longer than either end would wait for a worker.

    def test_a_client_that_stays_silent_is_dropped_after_the_timeout(self):
        worker = self.serve("cpu", "--client-timeout", "1")
        client = self.start_training(worker)
        client.send_signal(signal.SIGSTOP)
        hosts.wait_until(lambda: bytes_in_use(worker, self.credentials) == 0, "the worker to free all")
        client.send_signal(signal.SIGCONT)
        self.expect_loss_of_worker(client)

    def test_a_killed_worker_is_an_error(self):
        worker = self.serve("cpu")
        client = self.start_training(worker)
        worker.kill()
        self.expect_loss_of_worker(client)

    def test_a_worker_stops_on_sigterm(self):
        worker = self.serve("cpu")
        client = self.start_training(worker)
        worker.terminate()
        self.assertEqual(worker.wait(60), 0)
        self.expect_loss_of_worker(client)

    def test_a_model_beyond_the_limit_is_refused(self):
        worker = self.serve("cpu", "--memory-limit", "100")
        command = [hosts.KERATA, "train", "wide-conv", "--data", "mnist-5k", "--device", worker.url]
        result = self.laptop.run([*command, "--output", self.folder / "never.keras"], self.environment)
        self.assertEqual(result.returncode, 2)
        self.assertIn("a client may use 100 MB", result.stderr)

    def test_by_default_only_its_own_host_reaches_it(self):
        home = {"XDG_STATE_HOME": str(self.folder)}
        worker = serve(self.server, "--device", "cpu", env=home)
        self.assertEqual(worker.url, "grpc://127.0.0.1:8470")
        listed = self.server.run([hosts.KERATA, "devices", "--device", "grpc://localhost", "--json"], home)
        self.assertEqual(json.loads(listed.stdout)["devices"][-1]["name"], "/job:worker/replica:0/task:0/device:CPU:0")
        self.expect_refusal(["devices", "--device", f"grpc://{self.server.address}"], "cannot reach", "kerata serve")
        self.assertIn("the port is taken", self.server.run([hosts.KERATA, "serve", "--device", "cpu"], home).stderr)

    def test_a_program_that_only_trains_does_not_load_grpc(self):
        self.assertNotIn("grpc", subprocess.check_output(["ldd", hosts.KERATA], text=True))


class Slow(TwoHosts):
    def test_conformance_on_xla_cpu(self):
        self.conform("xla-cpu", "*/remote*")

    def test_eight_clients_of_eight_replicas_each(self):
        self.eight_clients("xla-cpu", "--epochs", "1")

    def test_wide_conv_gives_the_local_weights(self):
        flags = ["--epochs", "1", "--steps-per-epoch", "2", "--batch-size", "64"]
        remote = self.train(self.serve("cpu").url, *flags, model="wide-conv")
        self.assertGreater(max(map(len, remote[2].values())), 411 * MB)
        self.expect_same(remote, self.train("cpu", *flags, model="wide-conv"))

    def test_a_cut_line_is_an_error_at_one_end_and_frees_the_other(self):
        worker = self.serve("cpu", "--client-timeout", "5")
        self.train(worker.url, "--epochs", "1")
        resident = hosts.resident_bytes(worker)
        client = self.start_training(worker)
        self.laptop.unplug()
        start = time.monotonic()
        self.expect_loss_of_worker(client)
        print(f"noticed after {time.monotonic() - start:.1f} s")
        self.expect_memory_back(worker, resident)

    def test_a_laptop_that_sleeps_for_a_minute_goes_on(self):
        def sleep():
            self.laptop.unplug()
            time.sleep(65)
            # It finds the network again only well after it has woken.
            threading.Timer(15, self.laptop.plug_in).start()

        self.train_across(sleep)

    def test_a_frozen_worker_is_an_error(self):
        worker = self.serve("cpu")
        client = self.start_training(worker)
        worker.send_signal(signal.SIGSTOP)
        self.expect_loss_of_worker(client)
        self.expect_refusal(["devices", "--device", worker.url], "cannot reach", "no answer")

    def test_a_long_silence_is_not_an_error(self):
        # Sending the data set takes more than 15 s, in which the worker has nothing to say.
        worker = self.serve("cpu")
        self.laptop.limit_rate(2e6)
        self.expect_same(self.train(worker.url, "--epochs", "1"), self.train("cpu", "--epochs", "1"))


if __name__ == "__main__":
    hosts.isolate()
    unittest.main()
