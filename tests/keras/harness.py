"""What a file in cases/ is written with. compare.py runs the cases.

    @case
    def dense_without_bias():
        return Case(stack((5,), layers.Dense(3, use_bias=False)))

    for name in "relu", "tanh":
        add(f"activation_{name}", lambda name=name: Case(stack((5,), layers.Dense(3, name))))

Seeds and layer names are reset before each case is built, so `numbers`, `labels` and `np.random` repeat themselves.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import keras
import numpy as np

ROWS = 12


@dataclass
class Case:
    """A Keras model and how to train it. Randomness must be off: a dropout rate of 0, or a layer that only predicts."""

    model: Any  # Unless it is compiled, it gets plain SGD and the mean squared error.
    x: Any = None  # An array or a list of them. By default `numbers` in each input's shape.
    y: Any = None  # By default `numbers` in each output's shape.
    batch_size: int = 4
    epochs: int = 1
    sample_weight: Any = None
    class_weight: dict = field(default_factory=dict)
    validation_split: float = 0.0

    # Every weight is moved by about this much first, so that zeros and ones hide no mistake.
    jitter: float = 0.1
    # How the model gets to Kerata: ".keras", ".h5", ".json" with a .weights.h5 file, ".shards" for that with sharded
    # weights, or ".folder".
    suffix: str = ".keras"
    # Keras trains before Kerata does and again after it, and that must agree with Keras training three times.
    relay: bool = False
    # Kerata builds this reference model itself, as {"name": ..., "max_width": ...}, and loads only the weights.
    reference: dict | None = None
    # For a very deep network, the name of its last layer: only that layer's changes are compared, and the others must
    # merely move. Rounding flips a few of its millions of ReLUs, and each flip changes the gradients below it.
    head: str | None = None
    # Kerata must refuse the model, with a message that holds each of these.
    refused: tuple = ()
    # For tests of the comparison itself: changes Keras's model once it is saved, and names the check that must fail.
    sabotage: tuple[Callable, str] | None = None


@dataclass
class Entry:
    build: Callable[[], Case]
    slow: bool


entries: dict[str, Entry] = {}


def add(name, build, slow=False):
    """Adds a case under the name FILE/name. `build` takes no arguments and gives a Case."""
    name = f"{build.__module__.rpartition('.')[2]}/{name}"
    assert name not in entries, f"there are two cases {name}"
    entries[name] = Entry(build, slow)


def case(build):
    add(build.__name__, build)


def slow_case(build):
    add(build.__name__, build, slow=True)


def stack(shape, *layers, dtype="float32", **compile_options):
    """A Sequential for samples of this shape. It is compiled if there are options, by default as for a Case."""
    model = keras.Sequential([keras.Input(shape, dtype=dtype), *layers])
    return compiled(model, **compile_options) if compile_options else model


def compiled(model, optimizer=None, loss="mse", **options):
    model.compile(optimizer or keras.optimizers.SGD(0.05), loss, **options)
    return model


def numbers(*shape, rows=ROWS, low=-1.0, high=1.0):
    return np.random.uniform(low, high, (rows, *shape)).astype("float32")


def labels(classes, *shape, rows=ROWS):
    return np.random.randint(0, classes, (rows, *shape)).astype("int32")


def one_hot(classes, *shape, rows=ROWS):
    return np.eye(classes, dtype="float32")[labels(classes, *shape, rows=rows)]
