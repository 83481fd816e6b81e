"""A temporary folder that holds small stand-ins for the files that the pages name."""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

BUILD = Path(os.environ["KERATA_TEST_BUILD"]).resolve()
KERATA = BUILD / "bin/kerata"

ARRAYS = ("data.npz", "digits.npz")
TABLES = ("wine.csv", "winequality-red.csv", "new.csv", "labelled.csv")
DATA = (*ARRAYS, *TABLES, "sixty-columns.csv", "pets", "new_photos")

WORKER_VARIABLES = ("KERATA_CLUSTER", "TPU_NAME", "COLAB_TPU_ADDR")


def run(command, folder):
    """Runs a program on this machine's own devices, with its cache and its records in the folder."""
    environment = {name: value for name, value in os.environ.items() if name not in WORKER_VARIABLES}
    environment |= {"KERATA_CACHE": f"{folder}/.cache", "KERATA_JOBS": f"{folder}/.jobs", "KERAS_BACKEND": "jax"}
    return subprocess.run(
        command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )


@contextmanager
def workplace():
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        x, y = random.integers(256, size=(240, 28, 28), dtype="uint8"), np.arange(240, dtype="uint8") % 10
        for file in ARRAYS:
            np.savez(folder / file, x_train=x[:200], y_train=y[:200], x_test=x[200:], y_test=y[200:])
        for file in TABLES:
            np.savetxt(
                folder / file, random.normal(size=(80, 3)), "%.4f", ",", header="acid,sugar,quality", comments=""
            )
        np.savetxt(folder / "sixty-columns.csv", random.normal(size=(80, 60)), "%.4f", ",")
        for place in ("pets/cat", "pets/dog", "new_photos"):
            (folder / place).mkdir(parents=True)
            for number in range(2):
                Image.fromarray(random.integers(256, size=(8, 8, 3), dtype="uint8")).save(
                    folder / place / f"{number}.png"
                )
        made = run([KERATA, "train", "mlp", "--data", "data.npz", "--epochs", "1", "--output", "model.keras"], folder)
        assert made.returncode == 0, made.stderr
        yield folder
