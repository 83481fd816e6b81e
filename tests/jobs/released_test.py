"""Jobs that a released Kerata has recorded go on. released/0.1/write.py tells how each was left."""

import json
import tarfile
import unittest
from pathlib import Path

from job_case import JobCase, files_in

SECRET = "made-up-secret"


class FromVersion01(JobCase):
    def setUp(self):
        super().setUp()
        with tarfile.open(Path(__file__).parent / "released/0.1/jobs.tar.gz") as archive:
            archive.extractall(self.registry.parent, filter="data")
        self.assertEqual(self.sql("PRAGMA user_version"), [(1,)])

    def test_the_list_and_the_logs_are_whole_but_for_the_values_of_variables(self):
        listing = self.job("list", "--json").stdout
        states = [(job["state"], job["abandoned"], job["request"]["price"]) for job in json.loads(listing)["jobs"]]
        self.assertEqual(states, [("succeeded", False, 2), ("running", True, 2), ("running", True, 2)])
        self.assertNotIn(SECRET, listing)
        self.assertIn("loss: 0.5\nlogged in with ${TOKEN}\n[job 1] succeeded\n", self.job("logs", 1).stdout)
        self.assertIn("training with ${TOKEN}\n", self.job("logs", 2).stdout)
        self.assertEqual(self.sql("SELECT job, name, value FROM readings"), [(1, "loss", 0.5)])

    def test_they_become_private(self):
        for entry in self.registry.iterdir():
            entry.chmod(0o755)
        self.job("list")
        self.assertEqual([entry.stat().st_mode & 0o077 for entry in self.registry.iterdir()], [0, 0, 0])

    def test_abandoned_jobs_resume_and_new_ones_follow(self):
        self.job("resume", 2)
        self.assertEqual(self.outcomes(2), ["preempted", "succeeded"])
        expected = {"checkpoint": "saved\n", "resumed": f"given\nsaved\n{SECRET}\n"}
        self.assertEqual(files_in(self.work), expected)

        self.assertEqual(self.job("resume", 3).stdout, "unread\n")
        self.assertEqual(self.outcomes(3), ["succeeded"])
        self.assertEqual(files_in(self.work), expected | {"early": "early\n", "late": "late\n"})

        self.assertEqual(json.loads(self.job("submit", "--json", "--", "true").stdout)["id"], 4)
        self.assertNotIn(SECRET.encode(), (self.registry / "jobs.db").read_bytes())
        self.assert_nothing_left()


if __name__ == "__main__":
    unittest.main()
