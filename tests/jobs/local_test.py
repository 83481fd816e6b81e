"""The whole life of a job, on the provider `local`."""

import fcntl
import json
import os
import pty
import signal
import subprocess
import sys
import termios
import unittest
import zipfile
from pathlib import Path

from hosts import wait_until
from job_case import AWKWARD, PATIENT, JobCase, files_in, processes, until, words_in


class Running(JobCase):
    def test_sends_the_files_and_brings_back_what_the_command_wrote(self):
        (self.work / "data/deep").mkdir(parents=True)
        (self.work / "data/deep/in").write_text("1")
        (self.work / "unsent").write_text("2")
        (self.home / "-odd\\n [a,b]").write_text("3")
        (self.work / "setup.sh").write_text("echo setting up; printf 4 > fetched")
        script = """test ! -e unsent && mkdir -p out/scratch && cat data/deep/in ./-odd* fetched > 'out/a b'
                    touch -d 2001-01-01 old; touch out/scratch/big x.tmp .kerata-1.partial
                    echo out; printf err >&2"""
        options = ["--file", "data/deep/", "--file", "../-odd\\n [a,b]", "--setup", "setup.sh", "--output-dir", "new/o"]
        done = self.job(*self.script(script, *options, "--exclude", "out/scratch/", "--exclude", "*.tmp"))
        self.assertEqual(done.stdout, "setting up\nout\nerr\n")
        self.assertEqual(files_in(self.work / "new/o"), {"out/a b": "134", "old": ""})
        self.assertIn("setting up\nout\nerr\n", self.job("logs", 1).stdout)
        self.assertRegex(self.job("list").stdout, r"1 +sh -c .* succeeded +local")
        self.assertEqual(self.registry.stat().st_mode & 0o777, 0o700)
        self.assert_nothing_left()

    def test_arguments_arrive_as_they_are(self):
        show = "import json, sys; print(json.dumps(sys.argv[1:]))"
        done = self.job("submit", "--name", "'); DROP TABLE jobs; --", "--", sys.executable, "-c", show, *AWKWARD)
        self.assertEqual(json.loads(done.stdout), AWKWARD)
        self.assertEqual(self.record()["name"], "'); DROP TABLE jobs; --")
        self.assertEqual(list(self.folder.rglob("pwned")), [])

    def test_cdpath_does_not_move_the_command(self):
        self.environment["CDPATH"] = str(self.home)  # It has a folder of the same name as the machine's.
        self.assertRegex(self.job("submit", "--", "pwd").stdout, r"^[^\n]*/kerata-\w+-1/work\n$")

    def test_an_output_replaces_no_file(self):
        (self.work / "model").write_text("first\n")
        for text in ("second", "third"):
            self.assertIn("is kept as", self.job(*self.script(f"echo {text} > model")).stderr)
        self.assertEqual(files_in(self.work), {"model": "third\n", "model.~1~": "first\n", "model.~2~": "second\n"})

    def test_a_long_log_arrives_whole(self):
        done = self.job(*self.script("seq 300000; head -c 1200000 /dev/zero | tr '\\0' x; printf '\\377'"))
        expected = "".join(f"{i}\n" for i in range(1, 300001)) + "x" * 1200000 + "\ufffd\n"
        self.assertTrue(done.stdout == expected)
        self.assertTrue(expected in self.job("logs", 1).stdout)

    def test_with_json_only_the_record_is_on_standard_output(self):
        done = self.job(*self.script("echo hello", "--json", "--price", 3600, "--host-price", 360))
        record = json.loads(done.stdout)
        [attempt] = record["attempts"]
        self.assertEqual((record["state"], record["exit_code"]), ("succeeded", 0))
        self.assertIn("hello", done.stderr)
        expected = attempt["ended"] - attempt["acquired"] + (record["closed"] - record["submitted"]) / 10
        self.assertAlmostEqual(record["cost"], expected)
        self.assertAlmostEqual(self.sql("SELECT cost FROM jobs")[0][0], expected)

    def test_jobs_run_side_by_side(self):
        runners = [self.start(*self.script(f"echo {i} > {i}")) for i in range(4)]
        for runner in runners:
            self.assert_exits(runner, 0)
        self.assertEqual(files_in(self.work), {f"{i}": f"{i}\n" for i in range(4)})
        self.assert_nothing_left()

    def test_a_reader_that_leaves_does_not_end_the_job(self):
        runner = self.start(*self.script("echo one; sleep 0.3; echo two; touch end"), stdout=subprocess.PIPE)
        runner.stdout.readline()
        runner.stdout.close()
        runner.send_signal(signal.SIGHUP)
        self.assert_exits(runner, 0)
        self.assertTrue((self.work / "end").exists())

    def test_a_reader_that_stalls_does_not_stall_the_job(self):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        runner = self.start(*self.script("seq 200000; touch end"), **options)
        wait_until((self.work / "end").exists, "the outputs")
        self.assertEqual(self.local_processes(), [])
        self.assertTrue("".join(f"{i}\n" for i in range(1, 200001)) + "[job 1] the command" in runner.stdout.read())
        self.assert_exits(runner, 0)


class Ending(JobCase):
    def test_a_process_that_drops_its_environment_and_session_ends_too(self):
        script = """env -i setsid sh -c 'echo $$ > pid; exec sleep 100' & until [ -s pid ]; do sleep 0.01; done"""
        self.job(*self.script(script))
        self.assertEqual(
            [word for word in words_in(Path(f"/proc/{int((self.work / 'pid').read_text())}/cmdline")) if word], []
        )

    def test_a_failure_is_not_retried(self):
        (self.work / "setup.sh").write_text("#!/bin/sh\nexit 4")
        cases = [
            (self.script("touch partial; setsid sleep 100 & exit 3"), "the command failed with exit code 3"),
            (self.script("kill -9 $$"), "the command failed with exit code 137"),
            (["submit", "--", "no-such-program"], "the command failed with exit code 127"),
            (self.script("touch never", "--setup", "setup.sh"), "the set-up script failed with exit code 4"),
        ]
        for number, (arguments, message) in enumerate(cases, start=1):
            self.assertIn(message, self.job(*arguments, code=1).stderr)
            self.assertEqual(self.outcomes(number), ["failed"])
        self.assertEqual(files_in(self.work).keys(), {"setup.sh", "partial"})
        self.assert_nothing_left()

    def assert_stopped(self, runner, state):
        self.assert_exits(runner, 1)
        self.assertEqual((self.record()["state"], self.outcomes()), (state, ["stopped"]))
        self.assertEqual(files_in(self.work), {"last": "saved\n"})
        self.assert_nothing_left()

    def test_cancel_lets_even_a_scripts_child_save(self):
        runner = self.start(*self.script('sh -c "$0"; exit 9'), PATIENT)
        self.wait_for(runner, "ready")
        follower = self.start("logs", 1, "--follow")
        self.assertIn("has a runner already", self.job("resume", 1, code=2).stderr)
        self.assertIn("cancelled", self.job("cancel", 1).stderr)
        self.assert_stopped(runner, "cancelled")
        self.assert_exits(follower, 0)
        self.assertEqual(follower.transcript(), self.job("logs", 1).stdout)
        self.assertIn("has ended", self.job("resume", 1, code=2).stderr)

    def test_ctrl_c_cancels(self):
        runner = self.start(*self.script(PATIENT))
        self.wait_for(runner, "ready")
        runner.send_signal(signal.SIGINT)
        self.assert_stopped(runner, "cancelled")

    def test_a_second_signal_does_not_leave_the_machine(self):
        runner = self.start(*self.script(PATIENT.replace("sleep 0.2", until("go"))))
        self.wait_for(runner, "ready")
        runner.send_signal(signal.SIGTERM)
        self.wait_for(runner, "stopping the command")
        runner.send_signal(signal.SIGTERM)
        self.wait_for(runner, "Still stopping")
        (self.home / "go").touch()
        self.assert_stopped(runner, "cancelled")

    def test_max_hours(self):
        self.assert_stopped(self.start(*self.script(PATIENT, "--max-hours", 3 / 3600)), "out-of-time")

    def test_max_cost(self):
        limits = ["--price", 1800, "--host-price", 1800, "--max-cost", 3, "--max-hours", 1]
        self.assert_stopped(self.start(*self.script(PATIENT, *limits)), "over-budget")
        self.assertGreater(self.record()["cost"], 2.6)

    def test_outputs_that_cannot_be_delivered_are_kept(self):
        done = self.job(*self.script(f'echo 1 > result; touch "{self.work}/out"', "--output-dir", "out"), code=1)
        self.assertIn("the outputs are still in", done.stderr)
        (self.work / "out").unlink()
        self.assertIn("succeeded", self.job("cancel", 1).stderr)
        self.assertEqual(files_in(self.work), {"out/result": "1\n"})
        self.assert_nothing_left()


class Preemption(JobCase):
    def test_a_new_machine_gets_the_original_inputs_and_the_latest_work(self):
        (self.work / "input").write_text("original\n")
        script = """if [ -e run/2 ]; then ls run > seen; cat input >> seen; exit; fi
                    mkdir run; touch run/1; echo first; sleep 0.5; touch run/2; rm run/1; echo second; sleep 100"""
        runner = self.start(*self.script(script, "--file", "input", "--price", 1, "--on-demand-price", 4))
        self.wait_for(runner, "first")
        (self.work / "input").write_text("edited\n")
        self.wait_for_mirror("run/2")
        wait_until(lambda: not list(self.registry.glob("*/mirror/run/1")), "the old checkpoint to go")
        self.end_local_machines()
        self.assert_exits(runner, 0)
        self.assertEqual(files_in(self.work), {"input": "edited\n", "run/2": "", "seen": "2\noriginal\n"})

        record = self.record()
        first, second = record["attempts"]
        self.assertEqual((first["outcome"], second["outcome"]), ("preempted", "succeeded"))
        kept_seconds = first["saved"] - first["acquired"] + second["ended"] - second["started"]
        self.assertAlmostEqual(record["on_demand_cost"], 4 * kept_seconds / 3600)
        self.assertAlmostEqual(record["saving"], 1 - record["cost"] / record["on_demand_cost"])
        self.assert_nothing_left()

    def test_restarts_have_a_limit(self):
        self.assertIn(
            "interrupted 3 times", self.job(*self.script("echo >> n; exit 75", "--max-restarts", 2), code=1).stderr
        )
        self.assertEqual(files_in(self.work), {"n": "\n\n\n"})
        self.assert_nothing_left()

    def test_checkpoints_that_come_and_go_quickly_are_still_copied(self):
        script = """i=0; while :; do i=$((i + 1)); echo $i > .kerata-0.partial; mv .kerata-0.partial $i.ckpt
                    rm -f $((i - 2)).ckpt; sleep 0.01; done"""
        runner = self.start(*self.script(script))
        self.wait_for_mirror("???*.ckpt")
        runner.kill()
        runner.wait()
        kept = list(self.registry.glob("*/mirror/*"))
        self.assertTrue(kept)
        self.assertEqual([file.read_text() for file in kept], [f"{file.stem}\n" for file in kept])

    def test_training_ends_with_the_weights_of_an_unbroken_run(self):
        train = ["train", "mlp", "--data", "mnist-5k", "--device", "cpu", "--threads", "1", "--batch-size", "32"]
        train += ["--epochs", "5", "--checkpoint-every", "50"]
        unbroken = [self.kerata, *train, "--checkpoint-dir", "run", "--output", "m.keras"]
        subprocess.run(unbroken, cwd=self.folder, env=self.environment, check=True, capture_output=True)

        runner = self.start("submit", "--", "kerata", *unbroken[1:])
        wait_until(lambda: list(self.registry.glob("*/*/work/run/*.ckpt")), "a checkpoint")
        machine = self.local_processes()
        [trainer] = [p for p in processes() if int(p.name) in machine and words_in(p / "cmdline")[:1] == ["kerata"]]
        os.kill(int(trainer.name), signal.SIGTERM)
        self.assert_exits(runner, 0)
        self.assertEqual(self.outcomes(), ["preempted", "succeeded"])
        self.assertIn("Resuming from", runner.transcript())
        weights = [zipfile.Path(f / "m.keras", "model.weights.h5").read_bytes() for f in (self.folder, self.work)]
        self.assertTrue(weights[0] == weights[1])
        self.assertEqual(self.sql("SELECT max(epoch) FROM readings WHERE name = 'loss'"), [(5,)])


class KilledRunner(JobCase):
    def test_the_command_goes_on_and_resume_finds_it(self):
        self.abandon(f"echo ready; {until('go')}; echo later; touch end")
        machine = self.record()["attempts"][0]["machine"]
        for command in (["list"], ["logs", 1], ["estimate", "--hours", 1, "--price", 1, "--on-demand-price", 2]):
            self.assertRegex(self.job(*command).stderr, f"{machine}.*kerata job resume 1.*kerata job cancel 1")
        self.assertIn("abandoned", self.job("list").stdout)
        (self.home / "go").touch()
        self.assertEqual(self.job("resume", 1).stdout, "later\n")
        self.assertEqual((self.outcomes(), files_in(self.work)), (["succeeded"], {"end": ""}))
        self.assertEqual(self.job("list").stderr, "")
        self.assert_nothing_left()

    def test_a_terminal_is_offered_to_delete(self):
        self.abandon(PATIENT)
        for answer, is_left in (b"\n", True), (b"d\n", False):
            keyboard, terminal = pty.openpty()
            self.addCleanup(os.close, keyboard)
            self.addCleanup(os.close, terminal)
            os.write(keyboard, answer)
            own_terminal = {"start_new_session": True, "preexec_fn": lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)}
            self.assert_exits(self.start("list", stdin=terminal, stderr=terminal, **own_terminal), 0)
            self.assertEqual(self.record()["abandoned"], is_left)
        self.assertEqual(files_in(self.work), {"last": "saved\n"})
        self.assert_nothing_left()

    def test_the_machines_timer_stops_the_command(self):
        self.abandon(PATIENT, "--max-hours", 3 / 3600)
        wait_until(lambda: not self.local_processes(), "the timer")
        self.assertIn("out-of-time", self.job("resume", 1, code=1).stderr)
        self.assertEqual(files_in(self.work), {"last": "saved\n"})
        self.assert_nothing_left()

    def test_a_result_that_found_no_room_is_a_full_disk(self):
        self.abandon(f"echo ready; {until('go')}")
        (self.home / "go").touch()
        wait_until(lambda: not self.local_processes(), "the command to end")
        next(self.registry.glob("*/*/result")).write_text("")
        self.assertIn("the machine's disk is full", self.job("resume", 1, code=1).stderr)

    def test_at_any_moment(self):
        for number, remark in enumerate(["creating", "sending", "ran", "has ended", "deleting"], start=1):
            runner = self.start(
                *self.script('echo >> "$HOME/runs"; echo ran; echo >> out'),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            next(line for line in runner.stdout if remark in line)
            runner.kill()
            runner.wait()
            if self.record(number)["abandoned"]:
                self.job("resume", number)
            self.assertEqual(self.record(number)["state"], "succeeded")
            self.assertEqual((self.home / "runs").read_text(), "\n" * number)
            self.assertEqual((self.work / "out").read_text(), "\n")
            (self.work / "out").unlink()
        self.assertEqual(self.local_processes(), [])


class Records(JobCase):
    def test_listing_writes_nothing(self):
        self.assertEqual(json.loads(self.job("list", "--json").stdout), {"jobs": []})
        for command in ("logs", "cancel", "resume"):
            self.assertIn("there is no job 7", self.job(command, 7, code=2).stderr)
        self.assertFalse(self.registry.exists())

    def test_what_a_runner_left_while_it_was_packing_is_cleared_later(self):
        self.job("submit", "--", "true")
        old, recent, unrecorded, foreign = "0" * 16, "1" * 16, "2" * 16, "notes"
        for name in (old, recent, unrecorded, foreign):
            (self.registry / name / "mirror").mkdir(parents=True)
            (self.registry / name / "lock").touch()
            if name != recent:
                os.utime(self.registry / name / "lock", (0, 0))
        (self.registry / unrecorded / "mirror/only.ckpt").touch()
        self.job("submit", "--", "true")
        self.assertEqual(sorted(os.listdir(self.registry)), [recent, unrecorded, "jobs.db", foreign])

    def test_they_are_private_even_in_a_folder_that_is_not(self):
        self.registry.mkdir(parents=True)
        self.assert_exits(self.start("submit", "--", "sh", "-c", "stat -c %a ../.. > mode", umask=0o022), 0)
        self.assertEqual((self.work / "mode").read_text(), "700\n")
        self.assertEqual((self.registry / "jobs.db").stat().st_mode & 0o777, 0o600)

    def refuse_writes(self):
        self.sql("CREATE TRIGGER no_room BEFORE UPDATE ON jobs BEGIN SELECT RAISE(FAIL, 'no room'); END")

    def test_a_database_that_fails_for_a_while_costs_nothing(self):
        runner = self.start(*self.script(f"echo ready; {until('go')}; echo meanwhile; {until('end')}; touch out"))
        self.wait_for(runner, "ready")
        self.refuse_writes()
        (self.home / "go").touch()
        self.wait_for(runner, "meanwhile")
        self.assertIn("jobs.db: no room; the job goes on", runner.transcript())
        self.sql("DROP TRIGGER no_room")
        (self.home / "end").touch()
        self.assert_exits(runner, 0)
        self.assertIn("ready\nmeanwhile\n", self.job("logs", 1).stdout)
        self.assertEqual(files_in(self.work), {"out": ""})

    def test_a_database_that_fails_for_good_leaves_no_machine_and_keeps_the_work(self):
        runner = self.start(*self.script(PATIENT))
        self.wait_for(runner, "ready")
        self.refuse_writes()
        runner.send_signal(signal.SIGINT)
        self.assert_exits(runner, 1)
        self.assertEqual(self.local_processes(), [])
        self.assertIn("the outputs are still in", runner.transcript())
        self.sql("DROP TRIGGER no_room")
        self.job("cancel", 1)
        self.assertEqual(files_in(self.work), {"last": "saved\n"})
        self.assert_nothing_left()

    def test_a_newer_or_a_damaged_database_is_refused(self):
        self.job("submit", "--", "true")
        self.sql("PRAGMA user_version = 3")
        self.assertIn("has version 3, but this Kerata reads version 2", self.job("submit", "--", "true", code=2).stderr)
        self.assertEqual(self.sql("SELECT count(*) FROM jobs"), [(1,)])
        (self.registry / "jobs.db").write_text("no database " * 100)
        self.assertIn("jobs.db: file is not a database", self.job("list", code=2).stderr)


if __name__ == "__main__":
    unittest.main()
