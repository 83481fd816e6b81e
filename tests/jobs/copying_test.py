"""Bringing a command's files back, where that is not straightforward."""

import fcntl
import io
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import unittest
from pathlib import Path

from hosts import wait_until
from job_case import JobCase, files_in, until

TAR = shutil.which("tar")


class Copying(JobCase):
    def test_files_that_cannot_be_linked(self):
        # As the system refuses for a file of root's, or on another disk.
        self.replace_program("cp", f'[ "$1" != -lf ] && exec {shutil.which("cp")} "$@"')
        self.job(*self.script("mkdir 'a b'; echo 1 > 'a b/-c'; echo 2 > tool; chmod +x tool; ln -s tool link"))
        self.assertEqual(files_in(self.work), {"a b/-c": "1\n", "tool": "2\n", "link": "2\n"})
        self.assertTrue((self.work / "link").is_symlink())
        self.assertTrue(os.access(self.work / "tool", os.X_OK))

    def test_a_read_only_folder(self):
        self.obey_modes()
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
        self.assertRegex(done.stderr, 'has ended, but its files.*No space.*"result".*\n.*kerata job resume 1')
        (self.folder / "programs/tar").unlink()
        self.job("resume", 1)
        self.assertEqual((self.outcomes(), files_in(self.work)), (["succeeded"], {"result": "1\n"}))
        self.assert_nothing_left()

    def test_nor_is_the_work_of_a_command_that_still_runs(self):
        self.replace_program("tar", "echo No space left on device >&2; exit 2")
        done = self.job(*self.script(f"echo 1 > checkpoint; {until('go')}; exit 3"), code=1)
        self.assertRegex(done.stderr, 'its files are still there.*"checkpoint"')
        (self.folder / "programs/tar").unlink()
        (self.home / "go").touch()
        self.assertIn("exit code 3", self.job("resume", 1, code=1).stderr)
        self.assertEqual(files_in(self.work), {"checkpoint": "1\n"})

    def test_a_copy_that_is_cut_short_between_two_files_is_not_taken_for_whole(self):
        self.replace_program(
            "tar",
            f'[ "$1" = -cf ] && exec {TAR} --exclude=result --exclude=list --exclude=missed "$@"\nexec {TAR} "$@"',
        )
        self.assertRegex(self.job(*self.script("echo 1 > result"), code=1).stderr, 'cut short.*"result"')

    def test_odd_names_empty_folders_and_pipes(self):
        names = [
            "a\nb",
            "-rf",
            "? x",
            " ",
            "*",
            "back\\slash\\n",
            "end\n",
            os.fsdecode(b"\xff\xfe"),
            "n" * 255,
            ".lock",
        ]
        make = f"import os\nfor name in {names!a}: open(name, 'w').write('1')\nos.makedirs('e/mpty'); os.mkfifo('pipe')"
        done = self.job("submit", "--", sys.executable, "-c", make)
        self.assertEqual(files_in(self.work), dict.fromkeys(names, "1"))
        self.assertTrue((self.work / "e/mpty").is_dir())
        self.assertIn('hold nothing to bring back: "pipe"', done.stderr)

    def test_links(self):
        (self.work / "data").mkdir()
        (self.work / "data/x").write_text("mine")
        script = """mkdir run; echo 1 > run/5; ln -s 5 run/last; ln -s "$PWD/run/5" best; ln -s run folder
                    ln -s nowhere dangling; ln -s loop loop; ln -s "$HOME" home; ln -s "$HOME/work/data" data
                    echo 2 > ../beside; ln -s ../beside doomed"""
        self.job(*self.script(script))
        links = {
            str(path.relative_to(self.work)): os.readlink(path)
            for path in [*self.work.iterdir(), self.work / "run/last"]
            if path.is_symlink()
        }
        expected = {"run/last": "5", "best": "run/5", "folder": "run", "dangling": "nowhere", "loop": "loop"}
        self.assertEqual(links, expected | {"home": str(self.home)})
        self.assertEqual(
            [(self.work / name).read_text() for name in ("best", "doomed", "data/x")], ["1\n", "2\n", "mine"]
        )

    def test_links_reach_the_next_machine_and_nothing_is_written_through_one(self):
        (self.home / "outside").mkdir()
        script = f"""if [ -e last ]; then cat last > seen; exit; fi
                     ln -s "$HOME/outside" run; {until("go")}
                     rm run; mkdir run; echo 7 > run/7; ln -s "$PWD/run/7" last; exit 75"""
        runner = self.start(*self.script(script, "--max-restarts", 1))
        self.wait_for_mirror("run")
        (self.home / "go").touch()
        self.assert_exits(runner, 0)
        self.assertEqual(files_in(self.work), {"run/7": "7\n", "last": "7\n", "seen": "7\n"})
        self.assertEqual(os.listdir(self.home / "outside"), [])

    def test_files_that_the_command_has_closed_to_itself(self):
        self.obey_modes()
        self.job(*self.script("mkdir -p a/b; echo 1 > a/b/c; echo 2 > d; chmod 0 a/b/c a/b d; chmod 600 a"))
        self.assertEqual(files_in(self.work), {"a/b/c": "1\n", "d": "2\n"})
        self.assertEqual((self.work / "d").stat().st_mode & 0o077, 0)

    def test_a_file_that_cannot_be_read_is_named_and_keeps_its_machine_and_its_last_copy(self):
        self.obey_modes()
        self.replace_program("chmod", f'[ "$1" != u+rX ] && exec {shutil.which("chmod")} "$@"')  # As for root's file.
        runner = self.start(
            *self.script(f"echo 1 > theirs; {until('go')}; chmod 0 theirs; {until('end')}; echo 2 > fine")
        )
        self.wait_for_mirror("theirs")
        (self.home / "go").touch()
        self.wait_for(runner, 'cannot read "theirs" on the machine, so there is no copy')
        (self.home / "end").touch()
        self.assert_exits(runner, 1)
        self.assertRegex(runner.transcript(), 'still there: cannot read "theirs"')
        self.assertEqual((self.record()["state"], len(list(self.registry.glob("*/*/work/theirs")))), ("running", 1))
        self.assertRegex(self.job("cancel", 1).stderr, 'cannot be brought back.*"theirs"')
        self.assertEqual((self.record()["state"], files_in(self.work)), ("cancelled", {"theirs": "1\n", "fine": "2\n"}))
        self.assert_nothing_left()

    def test_a_file_that_cannot_be_delivered_holds_up_no_other(self):
        long = "m" * 255  # So it cannot be set aside under a longer name.
        (self.work / long).write_text("old")
        (self.work / "out").write_text("a file")
        done = self.job(*self.script(f"mkdir out; touch a {long} out/z"), code=1)
        self.assertIn(f'cannot deliver "{long}"', done.stderr)
        self.assertEqual(files_in(self.work), {"a": "", long: "old", "out/z": "", "out.~1~": "a file"})
        (self.work / long).unlink()
        self.job("resume", 1)
        self.assertEqual((self.work / long).read_text(), "")

    def test_another_disk_gets_modes_and_links_too(self):
        other = Path(self.enterContext(tempfile.TemporaryDirectory(dir="/dev/shm")))
        if other.stat().st_dev == self.folder.stat().st_dev:
            self.skipTest("there is only one disk")
        self.job(*self.script("echo 1 > key; chmod 700 key; ln -s key link", "--output-dir", other))
        self.assertEqual(files_in(other), {"key": "1\n", "link": "1\n"})
        self.assertEqual(((other / "key").stat().st_mode & 0o777, os.readlink(other / "link")), (0o700, "key"))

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
