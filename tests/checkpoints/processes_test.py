"""Kills and stops real runs of `kerata train --checkpoint-dir`."""

import json
import random
import signal
import struct
import subprocess
import time
import unittest

from training import TrainingTest, disagreement, write_data


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


class Processes(TrainingTest):
    def start(self, flags):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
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

    def await_save(self, process, earlier):
        while not set((self.folder / "run").glob(".*.partial")) - earlier:
            self.assertIsNone(process.poll(), "the run ended too soon")

    def assert_same_file(self, a, b):
        self.assertEqual((self.folder / a).read_bytes(), (self.folder / b).read_bytes())

    def test_fifty_kills_change_no_bit(self):
        flags = "--optimizer adam --batch-size 8 --epochs 60"
        unbroken = self.train(f"{flags} --output unbroken.keras")
        flags += " --checkpoint-dir run --output resumed.keras"
        draw = random.Random(1)
        cut_saves = set()
        for kill in range(50):
            process = self.start(f"{flags} --checkpoint-every {draw.choice([1, 2, 5])}")
            if kill % 10 == 9:
                time.sleep(draw.uniform(0, 0.02))  # While it starts up and reads the checkpoint.
            else:
                self.await_step(process, self.saved_step() + draw.randint(1, 12))
                time.sleep(draw.uniform(0, 0.002))
                if kill % 3 == 0:
                    self.await_save(process, cut_saves)
            process.kill()
            self.assertEqual(process.wait(), -signal.SIGKILL)
            self.assertNotIn("warning", process.stderr.read())
            cut_saves.update((self.folder / "run").glob(".*.partial"))
        print(f"{len(cut_saves)} of 50 kills came during a save, and the last at step {self.saved_step()}")
        self.assertTrue(cut_saves)
        resumed = self.train(flags)
        self.assertEqual((resumed["history"], resumed["test"]), (unbroken["history"], unbroken["test"]))
        self.assert_same_file("resumed.keras", "unbroken.keras")
        self.assertEqual(len(self.checkpoints()), 2)
        self.assertFalse([file for file in cut_saves if file.exists() and file.stat().st_size > 0])

    def test_signals_exit_with_75_and_a_second_run_is_refused(self):
        flags = "--optimizer adam --batch-size 8 --epochs 100000 --checkpoint-dir run --checkpoint-seconds 0.01"
        for number in (signal.SIGTERM, signal.SIGINT):
            process = self.start(f"{flags} --output out.keras")
            self.await_step(process, self.saved_step() + 1)
            self.train(flags, code=2)
            self.assertIn("another run is using", self.said)
            process.send_signal(number)
            out, said = process.communicate(timeout=60)
            self.assertEqual((process.returncode, out), (75, ""), said)
            self.assertIn("The same command goes on", said)
            self.assertFalse((self.folder / "out.keras").exists())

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
        preamble = b"KERATACK" + struct.pack("<QQ", 2, 0)
        latest.write_bytes(preamble + struct.pack("<I", crc32c(preamble)))
        self.train("--optimizer adam --checkpoint-dir run", code=2)
        self.assertIn("version 2", self.said)
        self.assertTrue(latest.exists())

    def test_progress_within_an_epoch_is_printed_on_request(self):
        self.env["KERATA_PROGRESS_SECONDS"] = "1e-9"
        self.train("--optimizer adam")
        self.assertRegex(self.said, r"Epoch 1/1 -  1/10 - \d+s left - \S+/sample - loss: [\d.]+ - accuracy: [\d.]+\n")


if __name__ == "__main__":
    unittest.main()
