"""The options and the handwritten digits that four of the examples share."""

import argparse
from typing import Any, NamedTuple

import keras
import numpy as np
from numpy.typing import NDArray


class Examples(NamedTuple):
    x: NDArray[np.float32]
    y: NDArray[Any]


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--data", help="a file like Keras's mnist.npz, which is otherwise downloaded")
    options.add_argument("--epochs", type=int, default=5)
    return options


def load(path: str | None, shape: tuple[int, ...]) -> list[Examples]:
    """The training part and the test part, with pixels from 0 to 1."""
    if path is None:
        parts = keras.datasets.mnist.load_data()
    else:
        with np.load(path) as file:
            parts = [(file[f"x_{part}"], file[f"y_{part}"]) for part in ("train", "test")]
    return [Examples(x.reshape(-1, *shape) / np.float32(255), y) for x, y in parts]
