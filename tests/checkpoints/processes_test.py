"""Kills and stops real runs of `kerata train --checkpoint-dir`."""

import contextlib
import json
import os
import random
import resource
import signal
import struct
import subprocess
import time
import unittest
import zipfile
from pathlib import Path

from training import TrainingTest, disagreement, write_data


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


def heed_hang_ups():
    """Even if the tests run under nohup, or in the background."""
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def fill_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))


class Processes(TrainingTest):
    def start(self, flags, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        process = self.enterContext(subprocess.Popen(self.command(flags), cwd=self.folder, env=self.env, **pipes))
        self.addCleanup(process.kill)
        return process

    def train(self, flags, code=0):
        process = self.start(flags)
        out, self.said = process.communicate(timeout=300)
        self.assertEqual(process.returncode, code, self.said)
        return json.loads(out) if out else None

    def checkpoints(self):
        return sorted((self.folder / "run").glob("*.ckpt"))

    def saved_step(self):
        return max((int(file.name.split("-")[1]) for file in self.checkpoints()), default=0)

    def await_step(self, process, step):
        while self.saved_step() < step:
            self.assertIsNone(process.poll(), "the run ended too soon")
            time.sleep(0.0005)

    def is_saving(self, process):
        """Whether it has a file open in the folder, besides the lock."""
        with contextlib.suppress(OSError):
            files = [Path(os.readlink(link)) for link in Path(f"/proc/{process.pid}/fd").iterdir()]
            return any(file.parent == self.folder.resolve() / "run" and file.name != ".lock" for file in files)
        return False

    def await_save(self, process):
        while not self.is_saving(process):
            self.assertIsNone(process.poll(), "the run ended too soon")

    def assert_same_file(self, a, b):
        self.assertEqual((self.folder / a).read_bytes(), (self.folder / b).read_bytes())

    def test_fifty_kills_change_no_bit(self):
        flags = "--optimizer adam --batch-size 8 --epochs 60"
        unbroken = self.train(f"{flags} --output unbroken.keras")
        flags += " --checkpoint-dir run --output resumed.keras"
        draw = random.Random(1)
        for kill in range(50):
            process = self.start(f"{flags} --checkpoint-every {draw.choice([1, 2, 5])}")
            if kill % 10 == 9:
                time.sleep(draw.uniform(0, 0.02))  # While it starts up and reads the checkpoint.
            else:
                self.await_step(process, self.saved_step() + draw.randint(1, 12))
                time.sleep(draw.uniform(0, 0.002))
                if kill % 3 == 0:
                    self.await_save(process)
            process.kill()
            self.assertEqual(process.wait(), -signal.SIGKILL)
            self.assertNotIn("warning", process.stderr.read())
        resumed = self.train(flags)
        self.assertEqual((resumed["history"], resumed["test"]), (unbroken["history"], unbroken["test"]))
        self.assert_same_file("resumed.keras", "unbroken.keras")
        self.assertEqual(len(self.checkpoints()), 2)
        self.assertFalse([file for file in (self.folder / "run").glob(".*.partial") if file.stat().st_size > 0])

    def test_signals_exit_with_75_and_a_second_run_is_refused(self):
        flags = "--optimizer adam --batch-size 8 --epochs 100000 --checkpoint-dir run --checkpoint-seconds 0.01"
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            process = self.start(f"{flags} --output out.keras", preexec_fn=heed_hang_ups)
            self.await_step(process, self.saved_step() + 1)
            self.train(flags, code=2)
            self.assertIn("another run is using", self.said)
            process.send_signal(number)
            out, said = process.communicate(timeout=60)
            self.assertEqual((process.returncode, out), (75, ""), said)
            self.assertIn("The same command goes on", said)
            self.assertFalse((self.folder / "out.keras").exists())

    def test_with_no_checkpoints_a_signal_leaves_the_model_under_a_new_name(self):
        (self.folder / "out.keras").write_text("earlier")
        for count, number in enumerate((signal.SIGTERM, signal.SIGINT, signal.SIGHUP), 1):
            process = self.start("--optimizer adam --epochs 100000 --output out.keras", preexec_fn=heed_hang_ups)
            next(line for line in process.stderr if "Epoch 2/" in line)
            process.send_signal(number)
            said = process.stderr.read()
            self.assertEqual(process.wait(timeout=60), -number, said)
            self.assertEqual(len(list(self.folder.glob("*-stopped*.keras"))), count)
            self.assertTrue(zipfile.is_zipfile(self.folder / said.split()[-1]), said)
        self.assertEqual((self.folder / "out.keras").read_text(), "earlier")

    def test_a_run_outlives_the_readers_of_its_output(self):
        process = self.start("--optimizer adam --epochs 3 --checkpoint-dir run --output out.keras")
        process.stdout.close()
        process.stderr.close()
        self.assertEqual(process.wait(timeout=60), 1)
        self.assertEqual(self.saved_step(), 30)
        self.assertTrue((self.folder / "out.keras").exists())

    def test_a_run_that_can_save_nothing_fails(self):
        self.env["TMPDIR"] = str(self.folder)
        before = set(self.folder.iterdir())
        for flags in ("", "--output out.keras", "--checkpoint-dir run"):
            process = self.start(f"--optimizer adam {flags}", preexec_fn=fill_disk)
            out, said = process.communicate(timeout=60)
            self.assertEqual((process.returncode, out), (1, ""), said)
            self.assertIn("the trained model is lost", said)
            self.assertNotIn("trained.keras", said)
        self.assertLessEqual({file.name for file in set(self.folder.iterdir()) - before}, {"run", "cache"})

    def test_a_cpu_run_goes_on_on_eight_replicas(self):
        unbroken = self.train("--optimizer sgd --epochs 4 --output unbroken.keras")
        flags = "--optimizer sgd --checkpoint-dir run"
        self.train(f"{flags} --epochs 2 --checkpoint-every 13 --output halfway.keras")
        self.checkpoints()[-1].unlink()  # Leaves the one in the middle of the second epoch.
        resumed = self.train(f"{flags} --epochs 4 --device xla-cpu --replicas 8 --output resumed.keras")
        self.assertIn("epoch 2, step 3", self.said)
        self.assertEqual(resumed["replicas"], 8)
        files = (self.folder / f"{name}.keras" for name in ("halfway", "resumed", "unbroken"))
        self.assertLess(disagreement(*files), 1e-3)
        for name, values in unbroken["history"].items():
            for actual, expected in zip(resumed["history"][name], values, strict=True):
                self.assertAlmostEqual(actual / expected, 1, delta=1e-4, msg=name)

    def test_a_finished_run_gives_its_outputs_again_and_another_is_refused(self):
        flags = "--optimizer adam --epochs 2 --checkpoint-dir run"
        first = self.train(f"{flags} --output first.keras")
        again = self.train(f"{flags} --output again.keras")
        self.assertNotIn("Epoch", self.said)
        for key in ("history", "epoch_seconds", "test"):
            self.assertEqual(again[key], first[key])
        self.assert_same_file("again.keras", "first.keras")

        for other, named in [("--seed 1", "--seed"), ("--learning-rate 0.5", "rate"), ("--no-shuffle", "first_batch")]:
            self.train(f"{flags} {other}", code=2)
            self.assertIn(named, self.said)
        write_data(self.folder / "data.npz", rows=301, seed=1)
        self.train(flags, code=2)
        self.assertIn("data/arrays", self.said)

    def test_only_its_own_partial_files_are_removed(self):
        self.train("--optimizer adam --checkpoint-dir run")
        own, download = (self.folder / "run" / name for name in (".kerata-0.partial", "download.ckpt.partial"))
        for file in (own, download):
            file.write_bytes(self.checkpoints()[-1].read_bytes())
        self.train("--optimizer adam --checkpoint-dir run")
        self.assertEqual((own.exists(), download.exists()), (False, True))

    def test_a_newer_format_is_refused_and_left_alone(self):
        self.train("--optimizer adam --checkpoint-dir run --checkpoint-every 4")
        latest = self.checkpoints()[-1]
        preamble = b"KERATACK" + struct.pack("<QQ", 3, 0)
        latest.write_bytes(preamble + struct.pack("<I", crc32c(preamble)))
        self.train("--optimizer adam --checkpoint-dir run", code=2)
        self.assertIn("version 3", self.said)
        self.assertTrue(latest.exists())

    def test_progress_within_an_epoch_is_printed_on_request(self):
        self.env["KERATA_PROGRESS_SECONDS"] = "1e-9"
        self.train("--optimizer adam")
        self.assertRegex(self.said, r"Epoch 1/1 -  1/10 - \d+s left - \S+/sample - loss: [\d.]+ - accuracy: [\d.]+\n")


if __name__ == "__main__":
    unittest.main()
