"""What `kerata job` does without a machine: refusing bad requests, dry runs and estimates."""

import json
import os
import random
import re
import shlex
import subprocess
import tarfile
import unittest

from job_case import AWKWARD, JobCase

TPU = ["--provider", "gcp-tpu", "--zone", "us-west4-a", "--accelerator-type", "v5litepod-8"]


class PlanningCase(JobCase):
    def setUp(self):
        super().setUp()
        self.environment["PATH"] = str(self.folder)  # So that no real gcloud can run.
        (self.work / "k.tar").touch()


class BadRequests(PlanningCase):
    def test_each_is_named_and_nothing_is_recorded(self):
        for folder in (self.work, self.home):
            (folder / "twin").touch()
        cases = {
            "needs a command": [],
            "goes after --": ["true"],
            "--bogus is not an option": ["--bogus", "--", "true"],
            "would be lost with the machine": [*TPU, "--", "kerata", "train", "mlp", "--checkpoint-dir=/tmp/run"],
            "--output ../m would be lost": ["--", "env", "A=1", "kerata", "train", "mlp", "--output", "../m"],
            "must be UTF-8": ["--", "echo", os.fsdecode(b"\xff")],
        }
        options = {
            "unknown provider": ["--provider", "aws"],
            "the provider is local": ["--spot"],
            "needs a zone": TPU[:2],
            "needs an accelerator type": TPU[:4],
            "excludes": [*TPU, "--spot", "--preemptible"],
            "may hold only letters": [*TPU, "--project", "a,b;c"],
            "no runtime version is known": [*TPU[:5], "tpu7x-8"],
            "takes no preemptible": [*TPU, "--queued", "--preemptible"],
            "as large as a v4-99999999999": [*TPU[:5], "v4-99999999999"],
            "a generation and a size": [*TPU[:5], "v4-2x2x4"],
            "no such variable here": ["--env", "UNSET"],
            'no digit first, but one is "a-b"': ["--env", "a-b=1"],
            "cannot run gcloud": [*TPU, "--archive", "k.tar"],
            "no such file or folder": ["--file", "missing"],
            "would both be twin": ["--file", "twin", "--file", "../twin"],
            "set-up script missing is not a file": ["--setup", "missing"],
            "archive missing is not a file": ["--archive", "missing"],
            "outputs cannot go to": ["--output-dir", "twin/below"],
            "needs the machine's price": ["--max-cost", 5],
            "limit on hours must be": ["--max-hours", 0],
            "price must be": ["--price", "nan"],
            "no control character": ["--name", "\x1b[2J"],
        }
        for message, arguments in (cases | {key: [*flags, "--", "true"] for key, flags in options.items()}).items():
            with self.subTest(message):
                self.assertIn(message, self.job("submit", *arguments, code=2).stderr)
        self.assertFalse(self.registry.exists())

    def test_an_archive_must_hold_kerata(self):
        self.environment["PATH"] = "/usr/bin:/bin"
        tarfile.open(self.work / "k.tar", "w").close()
        self.assertIn("not an archive of Kerata", self.job("submit", "--archive", "k.tar", "--", "true", code=2).stderr)
        self.assert_nothing_left()


class DryRun(PlanningCase):
    def commands(self, *arguments):
        done = self.job("submit", "--dry-run", "--json", *arguments)
        self.assertFalse(self.registry.exists())
        return json.loads(done.stdout)["commands"]

    def test_it_prints_a_machines_whole_life(self):
        options = ["--archive", "k.tar", "--file", "k.tar", "--setup", "gs://bucket/setup.sh", "--spot"]
        commands = [shlex.split(line) for line in self.commands(*TPU, *options, "--", "true")]
        verbs = [words[4] for words in commands if words[:4] == ["gcloud", "compute", "tpus", "tpu-vm"]]
        self.assertEqual(verbs, ["create", "ssh", "describe", "delete"])
        remote = [
            shlex.split(words[words.index("--") + 1]) for words in commands if words[0] == "ssh" and "--" in words
        ]
        self.assertRegex(remote[0][2], "tpu-vm describe .* && gcloud .* delete kerata-\\w+-1-none ")
        verbs = ["install", "unpack", "setup", "variables", "start", "poll", "settle", "fetch"]
        self.assertEqual([words[2] for words in remote[2:]], verbs)
        self.assertEqual(commands[1][:4], ["gcloud", "storage", "cat", "gs://bucket/setup.sh"])

    def test_the_options_reach_create(self):
        cases = [([], set()), (["--spot"], {"--spot"}), (["--preemptible"], {"--preemptible"})]
        for flags, tier in cases:
            lines = self.commands(*TPU, "--archive", "k.tar", "--project", "p-1", *flags, "--", "true")
            [create] = [set(shlex.split(line)) for line in lines if " create " in line]
            self.assertEqual(create & {"--spot", "--preemptible"}, tier)
            wanted = {"--project=p-1", "--zone=us-west4-a", "--accelerator-type=v5litepod-8"}
            self.assertLessEqual(wanted | {"--version=v2-alpha-tpuv5-lite"}, create)

    def test_any_word_survives_both_shells(self):
        generator = random.Random(9)
        words = [
            "program",
            *AWKWARD,
            *("".join(generator.choices("a '\"\\$`!*?;&|<>(){}#~=\n\t", k=6)) for _ in range(200)),
        ]
        [line] = [line for line in self.commands(*TPU, "--archive", "k.tar", "--", *words) if " start " in line]
        for shell in ("sh", "bash"):

            def split(text, shell=shell):
                printed = subprocess.check_output([shell, "-c", f"printf '%s\\0' {text}"], cwd=self.work, text=True)
                return printed.split("\0")[:-1]

            self.assertEqual(split(split(line)[-1])[-len(words) :], words)

    def test_spot_without_checkpoints_is_warned_of(self):
        done = self.job("submit", "--dry-run", *TPU, "--archive", "k.tar", "--spot", "--", "kerata", "train", "mlp")
        self.assertIn("no --checkpoint-dir", done.stderr)

    def test_a_file_that_is_named_but_not_sent_is_warned_of(self):
        (self.work / "data").mkdir()
        (self.work / "data/x").touch()
        done = self.job("submit", "--dry-run", "--file", "data/", "--", "cat", "data/x", "./data", "k.tar", "missing")
        self.assertEqual(re.findall(r"names (\S+),", done.stderr), ["k.tar"])

    def test_the_local_provider_has_a_plan_too(self):
        (self.work / "input").write_text("hello")
        lines = self.commands("--file", "input", "--", "cat", "input")
        self.assertEqual([shlex.split(line)[0] for line in (lines[0], lines[1], lines[-1])], ["tar", "mkdir", "rm"])


class Estimate(PlanningCase):
    PRICES = ("--on-demand-price", 735.83, "--price", 220.75)

    def estimate(self, *arguments):
        return json.loads(self.job("estimate", "--json", *self.PRICES, *arguments).stdout)

    def test_the_prices_of_2018_save_70_percent(self):
        self.assertIn("saves 70%", self.job("estimate", "--hours", 10, *self.PRICES).stdout)
        plain = self.estimate("--hours", 10, "--preemptions-per-day", 0, "--start-minutes", 0)
        self.assertAlmostEqual(plain["on_demand"]["cost"], 7358.3)
        self.assertAlmostEqual(plain["preemptible"]["cost"], 2207.5)
        self.assertAlmostEqual(plain["saving"], 0.7, places=4)

    def test_it_agrees_with_a_simulation(self):
        hours, per_day, start, interval, wait, host, runs = 5.3, 30, 0.2, 0.5, 0.25, 40, 20000
        generator = random.Random(1)
        machine_hours = preemptions = 0
        for _ in range(runs):
            left = hours
            while (life := generator.expovariate(per_day / 24)) < start + left:
                left -= max(life - start, 0) // interval * interval
                machine_hours += life / runs
                preemptions += 1 / runs
            machine_hours += (start + left) / runs

        minutes = ["--start-minutes", 60 * start, "--checkpoint-minutes", 60 * interval, "--wait-minutes", 60 * wait]
        found = self.estimate("--hours", hours, "--preemptions-per-day", per_day, "--host-price", host, *minutes)
        cost = machine_hours * 220.75 + (machine_hours + preemptions * wait) * host
        self.assertAlmostEqual(found["preemptions"] / preemptions, 1, delta=0.01)
        self.assertAlmostEqual(found["preemptible"]["cost"] / cost, 1, delta=0.01)
        self.assertAlmostEqual(found["on_demand"]["cost"], (hours + start) * (735.83 + host))
        overhead = found["restart_hours"] + found["lost_hours"]
        self.assertAlmostEqual(found["preemptible"]["machine_hours"], start + hours + overhead)

    def test_rare_checkpoints_can_eat_the_discount(self):
        arguments = ["--hours", 10, "--preemptions-per-day", 12, "--checkpoint-minutes", 600]
        self.assertIn("costs more", self.job("estimate", *self.PRICES, *arguments).stdout)

    def test_bad_numbers_are_refused(self):
        for message, arguments in {
            "hours must be": ["--hours", -1],
            "between checkpoints must be": ["--hours", 1, "--checkpoint-minutes", 0],
            "would never end": ["--hours", 1, "--preemptions-per-day", 1e9],
            "--hours is required": [],
        }.items():
            self.assertIn(message, self.job("estimate", *self.PRICES, *arguments, code=2).stderr)


if __name__ == "__main__":
    unittest.main()
