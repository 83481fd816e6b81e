from keras_kerata.src.ops import core, image, linalg, math, nn, numpy
from keras_kerata.src.ops.core import *  # noqa: F403

__all__ = ["core", "image", "linalg", "math", "nn", "numpy"]
