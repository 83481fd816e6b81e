"""Trains a model in the same way on any backend, and compares what Kerata finds with what JAX does."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np


def set_weights(model, scale):
    """The backends draw other initial weights."""
    for number, weight in enumerate(model.trainable_weights):
        noise = scale * np.random.default_rng(number).standard_normal(weight.shape)
        weight.assign(noise + (weight.name in ("gamma", "scale")))


def three_steps(model, x, y):
    before = model.get_weights()
    losses = [model.train_on_batch(x, y, return_dict=True)["loss"] for _ in range(3)]
    change = np.concatenate([np.ravel(new - old) for new, old in zip(model.get_weights(), before, strict=True)])
    outputs = keras.tree.flatten(model.predict_on_batch(x))
    return {"change": change, "losses": np.array(losses)} | {f"output {i}": output for i, output in enumerate(outputs)}


def on_jax(module, names, folder):
    """What these functions of a module beside this one return there."""
    path = folder / "answers.pickle"
    environment = os.environ | {"KERAS_BACKEND": "jax", "JAX_PLATFORMS": "cpu", "JAX_DISABLE_MOST_OPTIMIZATIONS": "1"}
    subprocess.run([sys.executable, __file__, path, module, *names], env=environment, check=True)
    return pickle.loads(path.read_bytes())


def expect_agreement(found, expected):
    assert list(found) == list(expected)
    for key, value in found.items():
        assert (value.shape, value.dtype) == (expected[key].shape, expected[key].dtype), key
        difference = np.linalg.norm(value - expected[key]) / np.linalg.norm(expected[key])
        print(f"{key}: {difference:.1e}")
        assert difference <= (0 if value.dtype.kind == "i" else 1e-3 if key == "change" else 1e-4), key


if __name__ == "__main__":
    path, module, *names = sys.argv[1:]
    Path(path).write_bytes(pickle.dumps({name: getattr(__import__(module), name)() for name in names}))
