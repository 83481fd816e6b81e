"""A worker serves only those who hold its secret, and a client tells that secret to no one else."""

import concurrent.futures
import shutil
import tempfile
import unittest
from pathlib import Path

import grpc
import hosts
from workers import serve


class Recorder(grpc.GenericRpcHandler):
    """Notes each call that reaches a server, and serves none."""

    def __init__(self):
        self.calls = []

    def service(self, details):
        self.calls.append(details)


class SecretTest(unittest.TestCase):
    def setUp(self):
        self.network = self.enterContext(hosts.Network())
        self.host = self.network.add_host()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def user(self, name, credentials=""):
        return {"HOME": str(self.folder / name), "XDG_STATE_HOME": "", "KERATA_CREDENTIALS": str(credentials)}

    def serve(self, name, address="127.0.0.1:0"):
        return serve(self.host, "--device", "cpu", "--listen", address, env=self.user(name))

    def expect_service(self, url, user):
        result = self.host.run([hosts.KERATA, "devices", "--device", url], user)
        self.assertIn("/job:worker/replica:0/task:0/device:CPU:0", result.stdout, result.stderr)

    def expect_refusal(self, url, user, words):
        result = self.host.run([hosts.KERATA, "devices", "--device", url], user)
        self.assertEqual((result.returncode, result.stdout), (2, ""))
        self.assertIn(words, result.stderr)

    def test_its_own_user_needs_no_step_and_another_needs_the_file(self):
        worker = self.serve("ann")
        self.expect_service(worker.url, self.user("ann"))
        self.expect_refusal(worker.url, self.user("bob"), "Set KERATA_CREDENTIALS")
        bobs = self.serve("bob")
        self.expect_refusal(worker.url, self.user("bob"), "not one of this user's workers")
        self.expect_refusal(
            worker.url, self.user("bob", bobs.credentials), "not the one that KERATA_CREDENTIALS is for"
        )
        copy = shutil.copy(worker.credentials, self.folder / "copy.pem")
        self.expect_service(worker.url, self.user("bob", copy))
        self.expect_service(bobs.url, self.user("bob", copy))

    def test_the_secret_is_private(self):
        folder = self.serve("ann").credentials.parent
        self.assertEqual(folder, self.folder / "ann/.local/state/kerata/worker")
        modes = {path.name: path.stat().st_mode & 0o777 for path in (folder, *folder.iterdir())}
        self.assertEqual(modes, {"worker": 0o700, "worker.pem": 0o600, "client.pem": 0o600})

    def test_a_secret_that_has_been_opened_is_closed_again(self):
        folder = self.serve("ann").credentials.parent
        for path in (folder, *folder.iterdir()):
            path.chmod(0o777 if path.is_dir() else 0o644)
        self.expect_service(self.serve("ann").url, self.user("ann"))
        self.assertEqual([path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir())], [0, 0, 0])

    def test_a_folder_that_others_share_is_refused_and_left_alone(self):
        (self.folder / "theirs").touch()
        self.folder.chmod(0o777)
        command = [hosts.KERATA, "serve", "--device", "cpu", "--credentials", str(self.folder)]
        result = self.host.run(command, self.user("ann"))
        self.assertEqual((result.returncode, self.folder.stat().st_mode & 0o777), (2, 0o777))
        self.assertIn("other users can write", result.stderr)
        self.assertEqual(list(self.folder.glob("*.pem")), [])

    def test_a_copy_that_an_editor_on_windows_has_saved(self):
        worker = self.serve("ann")
        copy = self.folder / "copy.pem"
        copy.write_text(worker.credentials.read_text(), encoding="utf-8-sig", newline="\r\n")
        copy.chmod(0o644)
        self.expect_service(worker.url, self.user("bob", copy))
        self.assertEqual(copy.stat().st_mode & 0o777, 0o600)

    def test_any_address_needs_the_secret(self):
        worker = self.serve("ann", self.host.address)
        self.expect_refusal(worker.url, self.user("bob"), "Set KERATA_CREDENTIALS")
        self.expect_service(worker.url, self.user("bob", worker.credentials))

    def test_workers_that_start_together_share_one_secret(self):
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            workers = list(pool.map(self.serve, ["ann"] * 4))
        for worker in workers:
            self.expect_service(worker.url, self.user("bob", worker.credentials))

    def test_a_worker_without_a_home_does_not_start(self):
        result = self.host.run([hosts.KERATA, "serve", "--device", "cpu"], {"HOME": "", "XDG_STATE_HOME": ""})
        self.assertEqual(result.returncode, 2)
        self.assertIn("--credentials", result.stderr)

    def test_a_server_that_is_not_the_worker_hears_nothing(self):
        self.serve("ann")
        pem = self.serve("bob").credentials.with_name("worker.pem").read_bytes()
        recorder = Recorder()
        server = grpc.server(concurrent.futures.ThreadPoolExecutor(1), [recorder])
        plain, secure = f"{self.network.address}:8470", f"{self.network.address}:8471"
        server.add_insecure_port(plain)
        server.add_secure_port(secure, grpc.ssl_server_credentials([(pem, pem)]))
        server.start()
        self.addCleanup(server.stop, None)

        self.expect_refusal(f"grpc://{plain}", self.user("ann"), "TPU Node")
        self.expect_refusal(f"grpc://{plain}", self.user("eve"), "not a Kerata worker")
        self.expect_refusal(f"grpc://{secure}", self.user("ann"), "not one of this user's workers")
        self.assertEqual(recorder.calls, [])
        # It does hear the one user whose key it holds.
        self.expect_refusal(f"grpc://{secure}", self.user("bob"), "not a Kerata worker")
        self.assertEqual(len(recorder.calls), 1)


if __name__ == "__main__":
    hosts.isolate()
    unittest.main()
