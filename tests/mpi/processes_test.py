"""Runs `kerata` under mpirun, with each rank on a host of its own."""

import json
import os
import signal
import subprocess
import unittest
from pathlib import Path

import hosts
import numpy as np
import ranks
from training import KERATA, TrainingTest, disagreement, write_data, write_model

CASE = [hosts.BUILD / "bin" / "mpi_cases", "--gtest_also_run_disabled_tests", "--gtest_color=no"]
ENDLESS = "--optimizer sgd --epochs 1000000 --checkpoint-dir run --checkpoint-every 50"


class Jobs(TrainingTest):
    def setUp(self):
        super().setUp()
        self.cluster = self.enterContext(ranks.Cluster(3, self.folder))
        write_data(self.folder / "data.npz", rows=289)  # Ten batches, the last of one row.

    def start(self, commands, **options):
        return self.cluster.start(commands, cwd=self.folder, env=self.env, **options)

    def finish(self, job, code=0):
        out, self.said = job.communicate(timeout=300)
        self.assertEqual(job.returncode, code, out + self.said)
        return out

    def train(self, count, flags, **options):
        return json.loads(self.finish(self.start([self.command(flags)] * count, **options)))

    def alone(self, command, **env):
        return subprocess.run(command, cwd=self.folder, env=self.env | env, capture_output=True, text=True)

    def assert_agree(self, actual, expected):
        self.alone(self.command("--optimizer sgd --learning-rate 0 --steps-per-epoch 1 --output initial.keras"))
        self.assertLess(disagreement(*(self.folder / name for name in ("initial.keras", actual, expected))), 1e-3)

    def running_ranks(self):
        found = {}
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if (process / "cwd").resolve() == self.folder and (process / "exe").resolve() == Path(KERATA).resolve():
                    environment = (process / "environ").read_text(errors="replace")
                    found[int(environment.split("OMPI_COMM_WORLD_RANK=")[1].split("\0")[0])] = int(process.name)
            except (OSError, IndexError):
                continue
        return found

    def start_endless(self, count):
        job = self.start([self.command(ENDLESS)] * count)
        hosts.wait_until(lambda: list(self.folder.glob("run/*.ckpt")), "a checkpoint")
        return job

    def test_one_two_and_three_ranks_agree(self):
        results = {}
        for count, apart in [(1, True), (2, True), (3, True), (3, False)]:
            result = self.train(count, f"--optimizer sgd --epochs 2 --output {count}.keras", apart=apart)
            self.assertEqual((result["device"], result["replicas"], result["compilations"]), ("cpu", count, 2))
            self.assertEqual([self.said.count(line) for line in ("Epoch 2/2 - 10/10", "Saved the model")], [1, 1])
            results[count] = result
            self.assert_agree(f"{count}.keras", "1.keras")
            for name, values in results[1]["history"].items():
                np.testing.assert_allclose(result["history"][name], values, rtol=1e-4, err_msg=name)

    def test_sharded_ranks_save_and_resume_on_other_ranks(self):
        write_model(self.folder / "model.json", hidden=1367)
        flags = "--optimizer sgd --learning-rate 0.002"
        self.alone(self.command(f"{flags} --epochs 2 --output one.keras"))
        self.train(3, f"{flags} --epochs 1 --shard weights --checkpoint-dir run --checkpoint-every 4")
        self.train(2, f"{flags} --epochs 2 --shard weights --checkpoint-dir run --output two.keras")
        self.assertIn("the end of epoch 1", self.said)
        self.assert_agree("two.keras", "one.keras")

    def test_large_batches_agree(self):
        """Their sums over rows are fused into other steps, which the buckets must allow for."""
        write_model(self.folder / "model.json", hidden=256)
        write_data(self.folder / "data.npz", rows=2500)
        flags = "--optimizer sgd --batch-size 1024 --epochs 2"
        self.alone(self.command(f"{flags} --output one.keras"))
        self.train(2, f"{flags} --output two.keras", apart=False)
        self.assert_agree("two.keras", "one.keras")

    def test_evaluate_and_predict(self):
        trained = json.loads(self.alone(self.command("--optimizer sgd --output model.keras")).stdout)
        evaluate, predict = ([KERATA, verb, "model.keras", "--data", "data.npz"] for verb in ("evaluate", "predict"))
        scores = json.loads(self.finish(self.start([[*evaluate, "--json"]] * 2)))
        self.assertEqual(scores["samples"], 37)
        self.assertAlmostEqual(scores["loss"] / trained["test"]["loss"], 1, delta=1e-4)
        self.alone([*predict, "--output", "one.npy"])
        self.finish(self.start([[*predict, "--output", f"rank{rank}.npy"] for rank in range(2)]))
        np.testing.assert_allclose(np.load(self.folder / "rank0.npy"), np.load(self.folder / "one.npy"), rtol=1e-4)
        self.assertFalse((self.folder / "rank1.npy").exists())

    def test_the_library(self):
        self.finish(self.start([[hosts.BUILD / "bin" / "mpi_cases"]] * 3))

    def test_a_rank_that_leaves_early_ends_the_others(self):
        job = self.start([[*CASE, "--gtest_filter=*LeavesEarly"]] * 2)
        self.assertIn("rank 1 has ended, but rank 0 still needs it", self.finish(job, code=1))

    def test_a_program_may_start_and_end_mpi_itself(self):
        for name in ("StartsAndEndsMpi", "OnlyEndsMpi", "EndsMpiTooSoon"):
            with self.subTest(name):
                printed = self.finish(self.start([[*CASE, f"--gtest_filter=*.{name}"]] * 2, apart=False))
                self.assertEqual(printed.count("[  PASSED  ] 1 test."), 2, printed)

    def test_the_users_choice_of_a_sum_algorithm_stays(self):
        choice = ["--mca", "coll_libnbc_iallreduce_algorithm", "binomial"]
        self.finish(self.start([[*CASE, "--gtest_filter=*.StartsAndEndsMpi"]] * 2, apart=False, options=choice))

    def test_every_rank_warns_and_only_the_first_informs(self):
        self.finish(self.start([[*CASE, "--gtest_filter=*.DISABLED_EachLogs"]] * 3, apart=False))
        warnings = ["warning: trouble at 0", "warning: on rank 1: trouble at 1", "warning: on rank 2: trouble at 2"]
        lines = [line for line in self.said.splitlines() if "news" in line or "trouble" in line]
        self.assertCountEqual(lines, ["news from 0", *warnings])

    def test_ranks_that_disagree_stop_with_one_message(self):
        write_model(self.folder / "other.json", hidden=33)
        write_data(self.folder / "other.npz", rows=289, seed=1)
        usual = self.command("--optimizer sgd --output out.keras")
        for other, named in [
            (self.command("--optimizer sgd", "other.json"), "disagree on model/layers/1/units: 32 against 33"),
            ([word.replace("data.npz", "other.npz") for word in usual], "disagree on data/arrays"),
            ([*usual, "--epochs", "2"], "disagree on epochs: 1 against 2"),
        ]:
            self.assertEqual(self.finish(self.start([usual, other]), code=2), "")
            self.assertEqual(self.said.count(named), 1, self.said)
        self.assertFalse((self.folder / "out.keras").exists())

    def test_an_error_on_one_rank_is_shown_and_ends_all(self):
        self.finish(self.start([self.command("--optimizer sgd"), self.command("", "missing.keras")]), code=2)
        self.assertIn('error on rank 1: there is no model or file "missing.keras"', self.said)

    def test_the_death_of_one_ends_all(self):
        job = self.start_endless(3)
        os.kill(self.running_ranks()[1], signal.SIGKILL)
        job.communicate(timeout=120)
        self.assertNotEqual(job.returncode, 0)
        hosts.wait_until(lambda: not self.running_ranks(), "the other ranks to end")

    def test_a_run_stopped_on_two_ranks_goes_on_on_three(self):
        job = self.start_endless(2)
        os.kill(self.running_ranks()[1], signal.SIGTERM)
        self.finish(job, code=75)
        self.assertEqual(self.said.count("The same command goes on"), 1, self.said)
        epochs = int(max(self.folder.glob("run/*.ckpt")).stem.split("-")[3]) + 2
        self.train(3, f"--optimizer sgd --epochs {epochs} --checkpoint-dir run --output resumed.keras")
        self.assertIn("Resuming", self.said)
        self.alone(self.command(f"--optimizer sgd --epochs {epochs} --output unbroken.keras"))
        self.assert_agree("resumed.keras", "unbroken.keras")

    def test_mpi_is_loaded_only_under_a_launcher(self):
        command = self.command("--optimizer sgd")
        self.assertNotIn("libmpi", self.alone(command, LD_DEBUG="files").stderr)
        unconnected = self.alone(command, SLURM_STEP_NUM_TASKS="2", OMPI_MCA_pml="ob1", OMPI_MCA_btl="self")
        self.assertEqual(unconnected.returncode, 2)
        self.assertIn("srun --mpi=pmix", unconnected.stderr)
        self.assertEqual(self.alone(command, SLURM_STEP_NUM_TASKS="2", KERATA_MPI="0").returncode, 0)


if __name__ == "__main__":
    hosts.isolate()
    ranks.find_mpirun()
    unittest.main()
