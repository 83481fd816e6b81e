"""Runs one case on both sides, and holds the results to what "agrees" means."""

import hashlib
import inspect
import json
import pickle
import shutil
import subprocess
import warnings
from pathlib import Path

import harness
import keras
import keras_side
import numpy as np

OUTPUT_TOLERANCE = 1e-4  # Of outputs, losses and metrics.
CHANGE_TOLERANCE = 1e-3  # Of the changes that training made to the weights.


def relative_error(actual, expected):
    """norm(actual - expected) / norm(expected) over lists of arrays. Infinite if shapes differ or a value is NaN."""
    if [np.shape(array) for array in actual] != [np.shape(array) for array in expected]:
        return np.inf
    actual, expected = (np.concatenate([[], *map(np.ravel, arrays)]) for arrays in (actual, expected))
    difference, size = np.linalg.norm(actual - expected), np.linalg.norm(expected)
    return 0.0 if difference == 0 else difference / size if size > 0 and np.isfinite(difference) else np.inf


def cached(path, key, compute):
    """What `compute` gives, unless `path` has it from a run with the same key."""
    digest = hashlib.sha256(b"\0".join(key)).hexdigest()
    if path.exists() and (stored := pickle.loads(path.read_bytes()))[0] == digest:
        return stored[1]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        value = compute()
    path.with_suffix(".partial").write_bytes(pickle.dumps((digest, value)))
    path.with_suffix(".partial").replace(path)
    return value


class Comparison:
    def __init__(self, build, folder, runner):
        self.build, self.folder, self.runner = build, folder, runner
        self.problems = []
        self.largest = {OUTPUT_TOLERANCE: 0.0, CHANGE_TOLERANCE: 0.0}
        sources = [inspect.getmodule(build), harness, keras_side]
        self.key = [keras.__version__.encode(), *(Path(source.__file__).read_bytes() for source in sources)]

    def summary(self):
        return f"outputs {self.largest[OUTPUT_TOLERANCE]:.0e}, changes {self.largest[CHANGE_TOLERANCE]:.0e}"

    def run(self):
        """Gives one line for each check that failed."""
        expected = cached(self.folder / "expected.pickle", self.key, self.prepare)
        for stale in self.folder.glob("kerata.*"):
            stale.unlink()
        result = subprocess.run([self.runner, self.folder], capture_output=True, text=True, errors="replace")
        said = f"Kerata ended with status {result.returncode}: {result.stderr.strip()}"
        if "refused" in expected:
            missing = [part for part in expected["refused"] if part not in result.stderr]
            return [f"expected a refusal that names {missing}. {said}"] if missing or result.returncode != 2 else []
        if result.returncode != 0:
            return [said]
        self.check(expected)
        if "must_fail" in expected:
            caught = any(problem.startswith(expected["must_fail"]) for problem in self.problems)
            return [] if caught else [f"the sabotage got past the check of the {expected['must_fail']}"]
        return self.problems

    def prepare(self):
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        keras.backend.clear_session(free_memory=False)
        keras.utils.set_random_seed(int.from_bytes(hashlib.sha256(self.folder.name.encode()).digest()[:3]))
        return keras_side.prepare(self.build(), self.folder)

    def check(self, expected):
        arrays = np.load(self.folder / "kerata.npz")
        outputs = range(sum(name.startswith("before") for name in arrays))
        before, after, reloaded = ([arrays[f"{stem}{i}"] for i in outputs] for stem in ("before", "after", "reloaded"))
        logs = json.loads((self.folder / "kerata.json").read_text())
        history = {name: [epoch[name] for epoch in logs["history"]] for name in logs["history"][0]}
        self.agree_each("predictions", before, expected["predictions"])
        self.agree_logs("history", history, expected["history"])
        if not expected["head"]:
            self.agree_logs("scores", logs["scores"], expected["scores"])
        self.agree_each("predictions after Kerata loaded its own file", reloaded, after)

        key = [
            *self.key,
            *(path.read_bytes() for path in sorted(self.folder.glob("kerata.*")) if path.suffix != ".npz"),
        ]
        found = cached(self.folder / "reopened.pickle", key, lambda: keras_side.reopen(self.folder, expected))
        self.problems += [f"Keras warns of Kerata's file: {warning}" for warning in found["warnings"]]
        self.agree_each("Keras's predictions from Kerata's file", after, found["predictions"])
        self.agree_logs("Keras's scores from Kerata's file", logs["scores"], found["scores"])
        if expected["job"]["reference"]:  # Its layers have the names that Kerata gave them.
            names = dict(zip(found["after"], expected["after"], strict=True))
            found |= {part: {names[name]: found[part][name] for name in names} for part in ("after", "weights_file")}
            found["trainable"] = {names[name] for name in found["trainable"]}
        for what in "trainable", "iterations":
            if found[what] != expected[what]:
                self.problems.append(f"{what}: Kerata's file has {found[what]}, and Keras {expected[what]}")
        trainable = expected["trainable"]
        if expected["head"]:
            kernels = sorted(name for name in trainable if name.endswith("kernel"))
            unmoved = [name for name in kernels if np.array_equal(found["after"][name], expected["before"][name])]
            self.problems += [f"weights: training did not move {name}" for name in unmoved]
        start = {
            name: value
            for name, value in expected["before"].items()
            if not expected["head"] or name not in trainable or name.startswith(expected["head"] + "/")
        }
        self.agree_changes("weights", start, found["after"], expected["after"], trainable & set(start))
        if "end" in expected:
            self.agree_changes("relay", expected["start"], found["end"], expected["end"], expected["trainable"])
        if "weights_file" in found:
            self.agree("the .weights.h5 file", found["weights_file"].values(), found["after"].values())

    def agree(self, what, actual, expected, tolerance=OUTPUT_TOLERANCE, detail=""):
        error = relative_error(list(actual), list(expected))
        self.largest[tolerance] = max(self.largest[tolerance], error)
        if not error < tolerance:
            self.problems.append(f"{what}: off by {error:.1e}, where {tolerance:.0e} is allowed{detail}")

    def agree_each(self, what, actual, expected):
        for index, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
            self.agree(what, [ours], [theirs], detail=f" (output {index}: shapes {ours.shape} and {theirs.shape})")

    def agree_logs(self, what, actual, expected):
        if set(actual) != set(expected):
            self.problems.append(f"{what}: Kerata has {sorted(actual)}, and Keras {sorted(expected)}")
        for name in sorted(set(actual) & set(expected)):
            self.agree(what, [actual[name]], [expected[name]], detail=f" ({name}: {actual[name]} and {expected[name]})")

    def agree_changes(self, what, start, actual, expected, trainable):
        """Moving averages are held apart from what the optimizer moves, since they could drown out a wrong gradient."""
        for names in sorted(trainable), sorted(set(start) - trainable):
            ours, theirs = ([end[name] - start[name] for name in names] for end in (actual, expected))
            gaps = {name: np.linalg.norm(actual[name] - expected[name]) for name in names}
            self.agree(what, ours, theirs, CHANGE_TOLERANCE, f" (most in {max(gaps, key=gaps.get, default='')})")
        if trainable and all(np.array_equal(start[name], expected[name]) for name in trainable):
            self.problems.append(f"{what}: training moved no weight in Keras, so the case shows nothing")
