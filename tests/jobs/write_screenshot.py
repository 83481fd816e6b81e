"""Writes docs/images/job-panel.png from real jobs. Run it as the tests are run, with tests/support on PYTHONPATH."""

import time
import unittest
from pathlib import Path

import chromium
import hosts
from job_case import JobCase

PICTURE = Path(__file__).resolve().parents[2] / "docs/images/job-panel.png"
PRICES = ["--price", 220.75, "--on-demand-price", 735.83, "--currency", "JPY"]


class Screenshot(JobCase):
    def test(self):
        train = ["--", "kerata", "train", "mlp", "--data", "mnist-5k"]
        self.job("submit", "--name", "one epoch", *PRICES, *train, "--epochs", 1)
        self.job("submit", "--name", "wrong optimizer", *train, "--optimizer", "adma", code=1)
        options = ["--epochs", 100, "--batch-size", 32, "--validation-split", 0.2, "--metrics", "accuracy"]
        options += ["--checkpoint-dir", "run", "--checkpoint-seconds", 1]
        limits = ["--max-cost", 500, "--max-hours", 2, "--sync-seconds", 1]
        runner = self.start("submit", "--name", "digits", *PRICES, *limits, *train, *options)
        for epoch in (14, 26):
            self.wait_for(runner, f"Epoch {epoch}/")
            self.end_local_machines()

        page = chromium.Chromium(self.folder / "profile", height=920)
        self.addCleanup(page.close)
        self.wait_for(runner, "Epoch 40/")
        page.open(self.start_panel())
        page.wait_for("#charts h3", "loss")
        time.sleep(0.2)
        PICTURE.write_bytes(page.screenshot())


if __name__ == "__main__":
    hosts.isolate()
    unittest.main()
