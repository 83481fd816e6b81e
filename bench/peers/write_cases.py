"""Writes each model as NAME.keras, for Kerata, and its data as NAME.npz, for every contender.

Usage: write_cases.py FOLDER MNIST NAME...

Generated targets can be learned, but only in part. With random ones a model's units die, and with easy ones its
gradients vanish: either would hand Kerata zeros that real training does not have.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_models import MODELS, make_model
from task import ITEMS, TOKENS, WORDS, read_idx

Shape = tuple[int, ...]  # Of all the inputs, rows first.
Examples = tuple[Any, Any]


def noise(random: Any, shape: Shape) -> Any:
    return random.standard_normal(shape, np.float32)


def blurred(random: Any, labels: Any, classes: int) -> Any:
    """Replaces a fifth of the labels with random ones."""
    return np.where(random.random(labels.shape) < 0.2, random.integers(classes, size=labels.shape), labels)


def stripes(random: Any, shape: Shape, angles: Any) -> Any:
    """One wave an image, from -1 to 1, with a random length and phase."""
    rows, height, width, _ = shape
    down, across = np.mgrid[:height, :width][..., np.newaxis].astype(np.float32)
    ranges = (angles, random.uniform(0.2, 1, rows), random.uniform(0, 2 * np.pi, rows))
    angle, frequency, phase = (values.astype(np.float32).reshape(rows, 1, 1, 1) for values in ranges)
    return np.sin((np.cos(angle) * across + np.sin(angle) * down) * frequency + phase)


def directions(random: Any, shape: Shape) -> Examples:
    labels = random.integers(10, size=shape[0])
    return stripes(random, shape, labels * np.pi / 10) + noise(random, shape), blurred(random, labels, 10)


def denoising(random: Any, shape: Shape) -> Examples:
    clean = stripes(random, shape, random.uniform(0, np.pi, shape[0]))
    return clean + noise(random, shape), clean


def segments(random: Any, shape: Shape) -> Examples:
    """A pixel's class is whether it lies in a trough, on a slope or on a crest."""
    noisy, clean = denoising(random, shape)
    return noisy, np.digitize(clean[..., 0], (-0.5, 0.5))


def topics(random: Any, shape: Shape) -> Examples:
    """Random words, of which one in twenty is among the 50 of the class."""
    labels = random.integers(2, size=shape[0])
    telling = 50 * labels[:, np.newaxis] + random.integers(50, size=shape)
    return np.where(random.random(shape) < 0.05, telling, random.integers(WORDS, size=shape)), blurred(
        random, labels, 2
    )


def next_tokens(random: Any, shape: Shape) -> Examples:
    """Half the time, a token is followed by its own successor."""
    successor = random.permutation(TOKENS)
    text = random.integers(TOKENS, size=(shape[0], shape[1] + 1))
    for place in range(shape[1]):
        follows = random.random(shape[0]) < 0.5
        text[follows, place + 1] = successor[text[follows, place]]
    return text[:, :-1], text[:, 1:]


def forecasts(random: Any, shape: Shape) -> Examples:
    x = noise(random, shape)
    return x, x[:, -8:, :2].mean((1, 2))[:, np.newaxis] * 4 + noise(random, (shape[0], 1))


def ratings(random: Any, shape: Shape) -> Examples:
    items = random.integers(ITEMS, size=shape)
    return items, noise(random, (ITEMS,))[items].mean(1, keepdims=True) + noise(random, (shape[0], 1)) / 4


def records(random: Any, shape: Shape) -> Examples:
    x = noise(random, shape)
    return x, blurred(random, x[:, 0] * x[:, 1] + x[:, 2:10].mean(1) > 0, 2)


def linear(random: Any, shape: Shape) -> Examples:
    x = random.random(shape, np.float32)
    return x, x @ random.random((shape[1], 3), np.float32) / shape[1]


# How each is made, and its rows: 50 batches or more. Every contender holds them all, which adds to its peak memory.
GENERATED: dict[str, tuple[Callable[[Any, Shape], Examples], int]] = {
    "autoencoder": (denoising, 128 * 100),
    "bilstm-text": (topics, 32 * 500),
    "conv1d-text": (topics, 32 * 500),
    "gpt-small": (next_tokens, 8 * 200),
    "gru-forecast": (forecasts, 256 * 60),
    "mobilenet-v2": (directions, 32 * 50),
    "recommender": (ratings, 256 * 2000),
    "resnet-50": (directions, 32 * 60),
    "tabular": (records, 256 * 1000),
    "u-net": (segments, 16 * 60),
    "xception-small": (directions, 32 * 50),
    "gpt-2048": (next_tokens, 200),
    "nonneg": (linear, 32 * 1000),
}


def mnist(place: Path, name: str) -> Examples:
    if place.is_file():
        with np.load(place) as arrays:
            x, y = arrays["x_train"], arrays["y_train"]
    else:
        x, y = read_idx(place / "train-images-idx3-ubyte"), read_idx(place / "train-labels-idx1-ubyte")
    one_hot = MODELS[name].loss == "categorical_crossentropy"
    return x.reshape(-1, *MODELS[name].shape), np.eye(10, dtype=np.float32)[y] if one_hot else y


def main(folder: str, mnist_place: str, *names: str) -> None:
    for name in names:
        if name in GENERATED:
            make, rows = GENERATED[name]
            x, y = make(np.random.default_rng(0), (rows, *MODELS[name].shape))
        else:
            x, y = mnist(Path(mnist_place), name)
        y = y.astype(np.float32 if y.dtype.kind == "f" else np.int32)
        np.savez(Path(folder, f"{name}.npz"), x=x.astype(MODELS[name].dtype), y=y)
        keras.utils.set_random_seed(0)
        make_model(name).save(Path(folder, f"{name}.keras"))


if __name__ == "__main__":
    main(*sys.argv[1:])
