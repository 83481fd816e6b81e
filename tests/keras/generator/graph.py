"""The model being drawn: its random choices, its inputs and the tensors made so far.

The helpers here also steer around the cases, listed in docs/keras.md, where Keras 3.16.0 differs from its manual.
"""

import inspect
import math
import random
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from keras import layers, ops

ROWS = 6
OPEN_LENGTH = 5  # In the data, for an axis that the model leaves open.


@dataclass
class Value:
    """A float32 tensor of the model."""

    tensor: Any
    masked: bool = False  # Whether it may carry a mask. Keras knows for sure only when it runs.

    @property
    def shape(self):
        return tuple(self.tensor.shape[1:])

    @property
    def rank(self):
        return len(self.shape)

    @property
    def size(self):
        return math.prod(concrete(self.shape))

    def plain(self):
        """The tensor with no mask."""
        return self.tensor * 1.0 if self.masked else self.tensor


def concrete(shape):
    return tuple(size or OPEN_LENGTH for size in shape)


def without_draws(kind, *args, **options):
    """A layer whose weights start as zeros: they are overwritten, and JAX would compile a generator for each shape."""
    names = [name for name in inspect.signature(kind.__init__).parameters if name.endswith("_initializer")]
    return kind(*args, **dict.fromkeys(names, "zeros"), **options)


class Graph:
    def __init__(self, seed, outer=None):
        self.random = outer.random if outer else random.Random(seed)
        self.numbers = outer.numbers if outer else np.random.default_rng(self.random.getrandbits(64))
        self.outer = outer
        self.inputs, self.arguments = [], []  # An argument is an array, or for a nested model an outer tensor.
        self.values = []
        self.states_training = False

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, probability):
        return self.random.random() < probability

    def width(self):
        return self.pick(2, 3, 4)

    def axis(self, rank, last=0):
        """An axis but the batch's and the `last` ones, counted from either end."""
        return self.random.randint(1, rank - last) - self.pick(0, rank + 1)

    def axes(self, rank):
        chosen = self.random.sample(range(1, rank + 1), self.random.randint(1, rank))
        return tuple(axis - self.pick(0, rank + 1) for axis in chosen)

    def uniform(self, shape, low=-1.0, high=1.0):
        return self.numbers.uniform(low, high, concrete(shape)).astype("float32")

    def flags(self, shape):
        """True along the first place of the last axis, so that no row is all padding."""
        flags = self.uniform((ROWS, *shape)) > -0.3
        flags[..., 0] = True
        return flags

    def input(self, shape, dtype, data):
        self.arguments.append(self.outer.input(shape, dtype, data) if self.outer else data)
        self.inputs.append(keras.Input(shape, dtype=dtype))
        return self.inputs[-1]

    def integers(self, shape, dtype, low, high):
        return self.input(shape, dtype, self.numbers.integers(low, high, (ROWS, *concrete(shape))).astype(dtype))

    def words(self, shape, dtype):
        """Numbers below 6, where 0 is padding."""
        flags = self.flags(shape)
        return self.input(shape, dtype, (flags * self.numbers.integers(1, 6, flags.shape)).astype(dtype))

    def mask(self, shape):
        """A mask to pass by hand, in one of the ways that people make them."""
        if self.chance(0.4):
            dtype = self.pick("bool", "bool", "int32", "float32")
            return self.input(shape, dtype, self.flags(shape).astype(dtype))
        make = self.pick(lambda x: x > 0, lambda x: ops.not_equal(x, 0), lambda x: ops.cast(x, "bool"))
        return make(self.words(shape, "int32"))

    def source(self, shape):
        """A new input of some type, made into floats of this shape."""
        kinds = ["floats"] * 4 + ["integers as floats", "bytes", "truths"]
        kind = self.pick(*kinds, *["words", "words", "padded"] * 2 * (len(shape) == 2))
        if kind == "words":
            masked, words = self.chance(0.8), self.words(shape[:1], self.pick("int32", "int32", "int64", "float32"))
            return Value(self.layer(layers.Embedding, 6, shape[1], mask_zero=masked)(words), masked)
        if kind == "padded":
            filler = self.pick(0.0, -2.0)
            data = np.where(self.flags(shape[:1])[..., None], self.uniform((ROWS, *shape)), np.float32(filler))
            return Value(layers.Masking(filler)(self.input(shape, "float32", data)), masked=True)
        if kind == "integers as floats":
            data = self.numbers.integers(-90_000, 90_000, (ROWS, *concrete(shape)))
            return Value(ops.square(self.input(shape, "float32", data)) / 5e9)
        if kind == "bytes":
            scale = self.pick(layers.Rescaling(1 / 128, -1), lambda x: ops.cast(x, "float32") / 255, lambda x: x / 200)
            return Value(scale(self.integers(shape, "uint8", 0, 256)))
        if kind == "truths":
            return Value(self.dense(shape[-1])(self.input(shape, "bool", self.uniform((ROWS, *shape)) > 0)))
        return Value(self.input(shape, "float32", self.uniform((ROWS, *shape))))

    def partner(self, shape, besides=None):
        """Another value of this shape: an earlier one, one made from that, or a new input."""
        near = [value for value in self.values if value.shape[:-1] == shape[:-1]]
        if not near or self.chance(0.25):
            return self.source(shape)
        value = self.pick(*near)
        if value.shape == shape and value is not besides and self.chance(0.6):
            return value
        return Value(self.dense(shape[-1])(value.tensor), value.masked)

    def layer(self, kind, *args, **options):
        """A layer that is sometimes frozen, and sometimes has a regularizer or a constraint on a weight."""
        for name in inspect.signature(kind.__init__).parameters:
            if name == "activity_regularizer" and kind is layers.MultiHeadAttention:
                continue
            if name.endswith("_regularizer") and self.chance(0.08):
                options[name] = keras.regularizers.L1L2(self.pick(0.0, 0.01), 0.02)
            if name.endswith("_constraint") and self.chance(0.04):
                options[name] = self.pick(keras.constraints.NonNeg(), keras.constraints.MaxNorm(0.5))
        return without_draws(kind, *args, trainable=not self.chance(0.12), **options)

    def dense(self, units, activation=None):
        return self.layer(layers.Dense, units, activation)

    def training(self, required=False, choices=(True, False)):
        """The `training` argument of a call that depends on it, if any.

        Keras 3.16.0 hands one call's argument on to all later calls, so after the first every call states its own.
        """
        self.states_training = self.states_training or required or self.chance(0.25)
        return {"training": self.pick(*choices)} if self.states_training else {}
