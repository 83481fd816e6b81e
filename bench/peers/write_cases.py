"""Writes the models that Kerata has no name for as .keras files, and the data that is not MNIST as .npz files.

Usage: write_cases.py FOLDER
"""

import sys
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_models import MODELS, make_model
from task import VOCABULARY

BUILT_IN = ("mlp", "wide-conv", "big-mlp", "convnet", "nonneg")
CLASSES = 10


def gratings(random: Any, labels: Any, side: int) -> Any:
    """Noisy colour stripes, whose direction is the class. Like a photograph, they have next to no zeros."""
    rows = len(labels)
    angle = (labels * np.pi / CLASSES).reshape(rows, 1, 1, 1)
    down, across = np.mgrid[:side, :side][..., np.newaxis]
    along = np.cos(angle) * across + np.sin(angle) * down
    wave = np.sin(along * random.uniform(0.3, 1.2, (rows, 1, 1, 1)) + random.uniform(0, 2 * np.pi, (rows, 1, 1, 1)))
    colour, contrast = random.uniform(80, 175, (rows, 1, 1, 3)), random.uniform(-30, 30, (rows, 1, 1, 3))
    return (colour + contrast * wave + random.normal(0, 25, (rows, side, side, 3))).clip(0, 255).astype(np.uint8)


def tokens(random: Any, labels: Any) -> Any:
    """Random words, of which a tenth come from 20 that belong to the class."""
    shape = (len(labels), 128)
    telling = labels[:, np.newaxis] * 20 + random.integers(20, size=shape)
    return np.where(random.random(shape) < 0.1, telling, random.integers(VOCABULARY, size=shape)).astype(np.int32)


def waves(random: Any, labels: Any) -> Any:
    """64 noisy channels of one sine wave, whose frequency is the class."""
    rows = len(labels)
    phase = np.arange(100)[:, np.newaxis] * (labels.reshape(rows, 1, 1) + 1) / 10 + np.linspace(0, 2 * np.pi, 64)
    signal = np.sin(phase + random.uniform(0, 2 * np.pi, (rows, 1, 1)))
    return (signal + random.normal(0, 1, (rows, 100, 64))).astype(np.float32)


def write_data(path: Path, rows: int, make: Any, *options: int) -> None:
    random = np.random.default_rng(0)
    y = random.integers(CLASSES, size=rows + rows // 8, dtype=np.int32)
    x = make(random, y, *options)
    np.savez(path, x_train=x[:rows], y_train=y[:rows], x_test=x[rows:], y_test=y[rows:])


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    write_data(folder / "gratings-32.npz", 8192, gratings, 32)
    write_data(folder / "gratings-64.npz", 4096, gratings, 64)
    write_data(folder / "tokens.npz", 4096, tokens)
    write_data(folder / "waves.npz", 2048, waves)
    for name in MODELS:
        if name not in BUILT_IN:
            keras.utils.set_random_seed(0)
            model = make_model(name, "int32" if name == "transformer" else "float32")
            model.save(folder / f"{name}.keras")


if __name__ == "__main__":
    main()
