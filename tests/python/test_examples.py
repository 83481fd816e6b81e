"""The programs of examples/python, on a few made-up rows."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from programs import floats, ids

EXAMPLES = Path(__file__).parents[2] / "examples/python"


def run(name, *arguments, folder):
    command = [sys.executable, "-m", "keras_kerata", EXAMPLES / f"{name}.py", *arguments]
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.mark.parametrize(
    "name", ["mlp", *(pytest.param(name, marks=pytest.mark.slow) for name in ("big_mlp", "convnet", "wide_conv"))]
)
def test_a_classifier_learns_a_few_digits(name, tmp_path):
    labels = ids(2, 12).astype("uint8")
    images = (ids(256, 2, 28, 28) * (ids(5, 2, 28, 28) == 0)).astype("uint8")[labels]
    np.savez(tmp_path / "digits.npz", x_train=images, y_train=labels, x_test=images, y_test=labels)
    output = run(name, "--data=digits.npz", "--epochs=5", folder=tmp_path)
    assert "Test accuracy: 1.0" in output
    assert name != "mlp" or "Replicas: 8" in output


@pytest.fixture
def worker(tmp_path, monkeypatch):
    monkeypatch.setenv("KERATA_CREDENTIALS", str(tmp_path / "client.pem"))
    options = ["--json", "--device=cpu", "--listen=127.0.0.1:0", f"--credentials={tmp_path}"]
    program = Path(os.environ["KERATA_TEST_BUILD"]) / "bin/kerata"
    with subprocess.Popen([program, "serve", *options], stdout=subprocess.PIPE) as server:
        yield json.loads(server.stdout.readline())["address"]
        server.kill()


def test_the_regression_trains_on_a_worker(tmp_path, worker):
    np.savez(tmp_path / "table.npz", x=floats(64, 57), y=floats(64, 3))
    output = run("nonneg", "table.npz", f"--worker={worker}", "--epochs=2", folder=tmp_path)
    assert "job:worker" in output
    assert float(re.search(r"Least constrained weight: (\S+)", output)[1]) == 0
