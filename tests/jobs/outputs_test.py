"""All that a command has written comes back, into a folder that may hold earlier work, or the job does not succeed."""

import fcntl
import os
import re
import unittest

from hosts import wait_until
from job_case import JobCase, files_in, until

REWRITE = 'rewrite() { touch -r "$1" "$HOME/time"; echo "$2" > "$1"; touch -r "$HOME/time" "$1"; }\n'


def checkpoint(step):
    return f"step-{step:012}-epoch-000001.ckpt"


class Changes(JobCase):
    def give(self, files):
        for name, text in files.items():
            (self.work / name).parent.mkdir(parents=True, exist_ok=True)
            (self.work / name).write_text(text)
            os.utime(self.work / name, (1e9, 1e9))

    def test_inputs_that_keep_their_size_and_time(self):
        self.give({"in/a": "1\n", "in/b": "2\n", "in/c": "3\n", "in/x/f": "4\n", "in/y/f": "5\n", "in/same": "6\n"})
        script = REWRITE + "cd in; rewrite a 7; mv b moved; mv moved c; rm -r x; mv y x"
        self.job(*self.script(script, "--file", "in", "--output-dir", "out"))
        self.assertEqual(files_in(self.work / "out"), {"in/a": "7\n", "in/c": "2\n", "in/x/f": "5\n"})

    def test_an_input_that_only_gets_a_new_mode_leaves_no_backup(self):
        self.give({"tool": "1\n", "other": "2\n"})
        self.job(*self.script(REWRITE + "chmod +x tool; rewrite other 3", "--file", "."))
        self.assertEqual(files_in(self.work), {"tool": "1\n", "other": "3\n", "other.~1~": "2\n"})
        self.assertTrue(os.access(self.work / "tool", os.X_OK))

    def test_outputs_that_keep_theirs_once_they_are_copied(self):
        script = f"""{REWRITE} ln -s a link; touch -hd @1 link; echo old > ./-; echo old > 'a, b/c'; {until("go")}
                     rewrite ./- new; rewrite 'a, b/c' new; rm link; ln -s b link; touch -hd @1 link; {until("end")}"""
        runner = self.start(*self.script("mkdir 'a, b';" + script))
        self.wait_for_mirror("a, b/c")
        [mirror] = self.registry.glob("*/mirror")
        (self.home / "go").touch()
        expected = {"-": "new\n", "a, b/c": "new\n"}
        wait_until(lambda: files_in(mirror) == expected, "the new copies")
        (self.home / "end").touch()
        self.assert_exits(runner, 0)
        self.assertEqual((files_in(self.work), os.readlink(self.work / "link")), (expected, "b"))

    def test_files_above_the_working_folder(self):
        (self.work / "setup").write_text("mkdir ../tools; echo 0 > ../tools/given")
        script = "mkdir ../results; echo 1 > ../results/m; echo 2 > ../archive; echo 3 > ../../far; echo 4 > ../result"
        done = self.job(*self.script(script, "--setup", "setup", "--output-dir", "out"))
        expected = {"results/m": "1\n", "archive": "2\n", "far": "3\n", "result.written": "4\n"}
        self.assertEqual(files_in(self.work / "out"), {f"kerata-outside/{name}": expected[name] for name in expected})
        self.assertRegex(done.stderr, 'out/kerata-outside: .*"results/m"')
        self.assert_nothing_left()

    def test_they_outlive_a_machine_that_is_told_to_stop(self):
        self.job(*self.script("echo 1 > ../a; [ -e tried ] || { echo 2 > ../b; touch tried; exit 75; }"))
        self.assertEqual(files_in(self.work / "kerata-outside"), {"a": "1\n", "b": "2\n"})


class Delivery(JobCase):
    def write_checkpoints(self, text, *steps, code=0):
        script = "".join(f"echo {text} > runs/a/{checkpoint(step)};" for step in steps)
        return self.job(*self.script("mkdir -p runs/a;" + script), code=code)

    def test_two_runs_checkpoints_are_never_mixed(self):
        self.write_checkpoints("first", 20, 90)
        (self.work / "runs/a/notes").write_text("mine")
        self.assertIn("runs/a/checkpoints.~1~", self.write_checkpoints("second", 10, 20).stderr)
        expected = {f"checkpoints.~1~/{checkpoint(step)}": "first\n" for step in (20, 90)}
        expected |= {checkpoint(step): "second\n" for step in (10, 20)}
        self.assertEqual(files_in(self.work / "runs/a"), expected | {"notes": "mine"})

    def test_nor_put_among_those_of_a_run_that_is_going_on(self):
        self.write_checkpoints("first", 90)
        with (self.work / "runs/a/.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.assertIn("another run is using", self.write_checkpoints("second", 10, code=1).stderr)
            self.assertEqual(files_in(self.work / "runs/a"), {".lock": "", checkpoint(90): "first\n"})
        self.job("resume", 2)
        self.assertEqual([file.name for file in self.work.glob("runs/a/*.ckpt")], [checkpoint(10)])

    def test_a_job_succeeds_only_once_its_files_are_delivered(self):
        done = self.job(*self.script(f'echo 1 > model; touch "{self.work}/out"', "--output-dir", "out"), code=1)
        said = [done.stderr, *(self.job(*words).stdout for words in (["list"], ["list", "--json"], ["logs", 1]))]
        self.assertEqual([text for text in said if re.search("succe", text)], [])
        record = self.record()
        self.assertEqual((record["state"], record["exit_code"], self.outcomes()), ("failed", 0, ["failed"]))
        self.assertIn('cannot deliver "model"', record["message"])

        (self.work / "out").unlink()
        self.job("resume", 1)
        record = self.record()
        self.assertEqual((record["state"], record["message"], self.outcomes()), ("succeeded", "", ["succeeded"]))
        self.assertEqual(files_in(self.work), {"out/model": "1\n"})


class Inputs(JobCase):
    def setUp(self):
        super().setUp()
        for name in ("work/p/data", "work/top", "q/p/data", "q/top", "q/extra", "r/p", "s/p/more"):
            (self.home / name).parent.mkdir(parents=True, exist_ok=True)
            (self.home / name).write_text(name + "\n")

    def test_two_that_want_one_place_are_refused(self):
        for pair in (("p/data", "../q/p"), ("../q/top", "."), ("../r/p", "p/data"), ("../s/p", ".")):
            for first, second in (pair, reversed(pair)):
                with self.subTest(first=first, second=second):
                    done = self.job("submit", "--file", first, "--file", second, "--", "true", code=2)
                    self.assertIn("overlap", done.stderr)

    def test_others_are_all_sent(self):
        (self.work / "link").symlink_to("../q/p")
        files = [word for file in ("p", "p/data", "../q/extra", "link/../top") for word in ("--file", file)]
        self.assertEqual(
            self.job("submit", *files, "--", "cat", "p/data", "extra", "top").stdout, "work/p/data\nq/extra\nq/top\n"
        )
        self.job("submit", "--file", ".", "--file", "p", "--file", "../q/extra", "--", "cat", "top", "extra")


if __name__ == "__main__":
    unittest.main()
