"""A small model and data for tests that run `kerata train` as a process, and ways to compare what the runs give."""

import io
import json
import os
import tempfile
import unittest
import zipfile
from pathlib import Path

import h5py
import numpy as np

KERATA = str(Path(os.environ["KERATA_TEST_BUILD"]) / "bin" / "kerata")


def write_model(path, hidden=32):
    """Dense, BatchNormalization, Dropout, Dense: each kind of state that a step carries over."""
    layers = [
        ("InputLayer", {"batch_shape": [None, 12]}),
        ("Dense", {"units": hidden, "activation": "tanh"}),
        ("BatchNormalization", {}),
        ("Dropout", {"rate": 0.25}),
        ("Dense", {"units": 3, "activation": "softmax"}),
    ]
    listed = [
        {"class_name": name, "config": {"name": f"layer{i}", **config}} for i, (name, config) in enumerate(layers)
    ]
    path.write_text(json.dumps({"class_name": "Sequential", "config": {"name": "small", "layers": listed}}))


def write_data(path, rows, seed=0):
    x = np.random.default_rng(seed).normal(size=(rows + 37, 12)).astype("float32")
    y = x[:, :3].argmax(axis=1)
    np.savez(path, x_train=x[:rows], y_train=y[:rows], x_test=x[rows:], y_test=y[rows:])


def weights(path):
    """Those of a .keras file's layers, as one vector."""
    found = []
    with zipfile.ZipFile(path) as archive, h5py.File(io.BytesIO(archive.read("model.weights.h5"))) as file:
        file["layers"].visititems(lambda _, item: found.append(item[...].ravel()) if hasattr(item, "shape") else None)
    return np.concatenate(found).astype("float64")


def disagreement(initial, actual, expected):
    """How far the changes that two runs made to the weights differ. Runs agree below 1e-3."""
    return np.linalg.norm(weights(actual) - weights(expected)) / np.linalg.norm(weights(expected) - weights(initial))


class TrainingTest(unittest.TestCase):
    """Works in an empty folder that holds model.json and data.npz."""

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.env = {**os.environ, "KERATA_CACHE": str(self.folder / "cache")}
        write_model(self.folder / "model.json")
        write_data(self.folder / "data.npz", rows=301)

    def command(self, flags, model="model.json"):
        scores = ["--loss", "sparse_categorical_crossentropy", "--metrics", "accuracy"]
        return [KERATA, "train", model, "--data", "data.npz", "--threads", "1", "--json", *scores, *flags.split()]
