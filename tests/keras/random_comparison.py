"""Compares one random model: its predictions, one training step, and what Keras makes of the file that Kerata saves.

Compiling is most of the cost, so this does less than comparison.py: one batch, and no metrics or `evaluate`.
"""

import hashlib
import itertools
import shutil
from pathlib import Path

import generator
import keras
import keras_side
import numpy as np
from agreement import Agreement
from comparison import cached, kerata_results, run_kerata
from generator.model import draw, freeze_fully


def generator_version():
    """Changes whenever a seed could give another model, or Keras other numbers."""
    sources = sorted(Path(generator.__file__).parent.glob("*.py"))
    return hashlib.sha256(b"\0".join([keras.__version__.encode(), *map(Path.read_bytes, sources)])).hexdigest()[:16]


def one_or_all(arrays):
    return arrays[0] if len(arrays) == 1 else arrays


def predictions(model, x):
    return keras_side.as_list(model.predict_on_batch(one_or_all(x)))


def run_keras(case, folder):
    model = case.model
    model.save(folder / "keras.keras")
    expected = {"x": case.x, "start": keras_side.weight_values(model), "predictions": predictions(model, case.x)}
    logs = model.train_on_batch(one_or_all(case.x), one_or_all(case.y), case.sample_weight, return_dict=True)
    expected["loss"], expected["after"] = logs["loss"], keras_side.weight_values(model)
    expected["trainable"] = keras_side.trainable_names(model)
    return expected


def shows_something(expected):
    numbers = [expected["loss"], *expected["predictions"], *expected["after"].values()]
    moved = any(not np.array_equal(expected["start"][name], expected["after"][name]) for name in expected["trainable"])
    return moved and all(np.isfinite(values).all() for values in numbers)


class RandomComparison(Agreement):
    def __init__(self, seed, folder, runner):
        super().__init__()
        self.seed, self.folder, self.runner = seed, folder, runner
        self.key = [generator_version().encode(), Path(keras_side.__file__).read_bytes()]

    def expected(self):
        return cached(self.folder / "expected.pickle", self.key, self.prepare)

    def prepare(self):
        """Draws again until training moves a weight in Keras and all stays finite. Kerata has no say in that."""
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        for attempt in itertools.count():
            keras.backend.clear_session(free_memory=False)
            case = draw(f"{self.seed}.{attempt}")
            if case.model.trainable_weights and shows_something(expected := run_keras(case, self.folder)):
                keras_side.write_job(case, self.folder, evaluate=False)
                keras_side.write_data(self.folder, case.x, case.y, case.sample_weight)
                return expected

    def reopen(self, x):
        model, found = keras_side.open_kerata_file(self.folder)
        freeze_fully(model)
        return found | {"predictions": predictions(model, x), "trainable": keras_side.trainable_names(model)}

    def run(self):
        """Gives one line for each check that failed."""
        expected = self.expected()
        result = run_kerata(self.runner, self.folder)
        if result.returncode != 0:
            return [f"Kerata ended with status {result.returncode}: {result.stderr.strip()}"]
        before, after, reloaded, logs = kerata_results(self.folder)
        self.agree_each("predictions", before, expected["predictions"])
        self.agree_logs("history", {"loss": logs["history"][0]["loss"]}, {"loss": expected["loss"]})
        self.agree_each("predictions after Kerata loaded its own file", reloaded, after)

        key = [*self.key, (self.folder / "kerata.keras").read_bytes()]
        found = cached(self.folder / "reopened.pickle", key, lambda: self.reopen(expected["x"]))
        self.problems += [f"Keras warns of Kerata's file: {warning}" for warning in found["warnings"]]
        self.agree_each("Keras's predictions from Kerata's file", after, found["predictions"])
        if found["trainable"] != expected["trainable"]:
            self.problems.append(f"trainable in one file only: {sorted(found['trainable'] ^ expected['trainable'])}")
        self.agree_changes("weights", expected["start"], found["after"], expected["after"], expected["trainable"], 1)
        return self.problems
