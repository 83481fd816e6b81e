"""Bringing a command's files back, where that is not straightforward."""

import fcntl
import io
import os
import shutil
import subprocess
import tarfile
import unittest
from pathlib import Path

from hosts import wait_until
from job_case import JobCase, files_in, until


class Copying(JobCase):
    def test_files_that_cannot_be_linked(self):
        # As the system refuses for a file of root's, or on another disk.
        self.replace_program("cp", f'[ "$1" != -lf ] && exec {shutil.which("cp")} "$@"')
        self.job(*self.script("mkdir 'a b'; echo 1 > 'a b/-c'; echo 2 > tool; chmod +x tool"))
        self.assertEqual(files_in(self.work), {"a b/-c": "1\n", "tool": "2\n"})
        self.assertTrue(os.access(self.work / "tool", os.X_OK))

    def test_a_read_only_folder(self):
        if os.geteuid() == 0:  # Modes do not bind root.
            self.launcher = ["setpriv", "--bounding-set=-dac_override"]
            if not shutil.which("setpriv") or subprocess.run([*self.launcher, "true"]).returncode != 0:
                self.skipTest("root cannot give up its rights here")
        self.job(*self.script("mkdir kept; echo 1 > kept/a; echo 2 > kept/b; chmod +x kept/b; chmod -w kept"))
        self.assertEqual(files_in(self.work), {"kept/a": "1\n", "kept/b": "2\n"})
        self.assertTrue(os.access(self.work / "kept/b", os.X_OK))
        self.assert_nothing_left()

    def test_a_copy_that_goes_missing_is_fetched_again(self):
        runner = self.start(*self.script(f"echo 1 > result; {until('go')}"))
        wait_until(lambda: any(b"result" in f.read_bytes() for f in self.registry.glob("*/mirror.list")), "a copy")
        next(self.registry.glob("*/mirror/result")).unlink()
        (self.home / "go").touch()
        self.assert_exits(runner, 0)
        self.assertEqual(files_in(self.work), {"result": "1\n"})

    def test_a_new_connection_does_not_fetch_everything_again(self):
        runner = self.start(*self.script(f"echo 1 > large; {until('go')}"))
        wait_until(lambda: any(b"large" in f.read_bytes() for f in self.registry.glob("*/mirror.list")), "a copy")
        runner.kill()
        runner.wait()
        os.link(next(self.registry.glob("*/mirror/large")), self.home / "first")
        (self.home / "go").touch()
        self.job("resume", 1)
        self.assertTrue((self.work / "large").samefile(self.home / "first"))

    def test_a_fetch_that_was_left_behind_does_not_disturb_the_next(self):
        self.abandon("touch file; echo ready; sleep 100")
        # In a copy, since the runner may have died in a fetch of its own.
        [original] = self.registry.glob("*/kerata-*")
        machine = self.folder / "machine"
        shutil.copytree(original / "work", machine / "work")
        for name in ("machine.sh", "baseline"):
            shutil.copy(original / name, machine)
        command = ["bash", machine / "machine.sh", "fetch"]

        def parcel(output):
            return tarfile.open(fileobj=io.BytesIO(output))

        def fetch(known):
            return parcel(subprocess.check_output(command, input=known))

        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as slow:
            wait_until(lambda: list(machine.rglob("known")), "the first fetch to begin")
            self.assertNotIn("./files/file", fetch(fetch(b"").extractfile("./list").read()).getnames())
            self.assertIn("./files/file", parcel(slow.communicate(b"")[0]).getnames())

    def test_a_result_that_cannot_be_fetched_is_not_deleted(self):
        self.replace_program("tar", "echo No space left on device >&2; exit 2")
        done = self.job(*self.script("echo 1 > result"), code=1)
        self.assertRegex(done.stderr, "has succeeded, but its files are still there.*No space.*\n.*kerata job resume 1")
        (self.folder / "programs/tar").unlink()
        self.job("resume", 1)
        self.assertEqual((self.outcomes(), files_in(self.work)), (["succeeded"], {"result": "1\n"}))
        self.assert_nothing_left()

    def test_jobs_deliver_one_at_a_time(self):
        self.registry.mkdir(parents=True)
        other_job = os.open(self.registry, os.O_RDONLY)
        self.addCleanup(os.close, other_job)
        fcntl.flock(other_job, fcntl.LOCK_EX)
        runner = self.start(*self.script("echo second > model"))

        def is_waiting():
            self.assertIsNone(runner.poll())
            return any(
                "->" in line and f" {runner.pid} " in line for line in Path("/proc/locks").read_text().split("\n")
            )

        wait_until(is_waiting, "the job to wait for its turn")
        (self.work / "model").write_text("first\n")
        fcntl.flock(other_job, fcntl.LOCK_UN)
        self.assert_exits(runner, 0)
        self.assertEqual(files_in(self.work), {"model": "second\n", "model.~1~": "first\n"})


if __name__ == "__main__":
    unittest.main()
