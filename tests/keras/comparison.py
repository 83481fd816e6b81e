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
from agreement import Agreement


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


def run_kerata(runner, folder):
    for stale in folder.glob("kerata.*"):
        stale.unlink()
    return subprocess.run([runner, folder], capture_output=True, text=True, errors="replace")


def kerata_results(folder):
    """The predictions before training, after it and after loading the saved model, and then the logs."""
    with np.load(folder / "kerata.npz") as arrays:
        outputs = range(sum(name.startswith("before") for name in arrays))
        predictions = [[arrays[f"{stem}{i}"] for i in outputs] for stem in ("before", "after", "reloaded")]
    return *predictions, json.loads((folder / "kerata.json").read_text())


class Comparison(Agreement):
    def __init__(self, build, folder, runner):
        super().__init__()
        self.build, self.folder, self.runner = build, folder, runner
        sources = [inspect.getmodule(build), harness, keras_side]
        self.key = [keras.__version__.encode(), *(Path(source.__file__).read_bytes() for source in sources)]

    def run(self):
        """Gives one line for each check that failed."""
        expected = cached(self.folder / "expected.pickle", self.key, self.prepare)
        result = run_kerata(self.runner, self.folder)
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
        before, after, reloaded, logs = kerata_results(self.folder)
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
        steps = expected["iterations"]
        self.agree_changes("weights", start, found["after"], expected["after"], trainable & set(start), steps)
        if "end" in expected:
            self.agree_changes("relay", expected["start"], found["end"], expected["end"], trainable, steps)
        if "weights_file" in found:
            self.agree("the .weights.h5 file", found["weights_file"].values(), found["after"].values())
