"""The functions of `keras.random`. They have Keras's distributions, but other numbers."""

from collections.abc import Sequence
from typing import TypeAlias

from keras.src.backend.common import standardize_dtype
from keras.src.random.seed_generator import SeedGenerator as SeedGenerator  # Keras's layers look for these two here.
from keras.src.random.seed_generator import draw_seed
from keras.src.random.seed_generator import make_default_seed as make_default_seed

from keras_kerata.src.arguments import converting
from keras_kerata.src.operation import operation
from keras_kerata.src.tensor import DTypeLike, Tensor, TensorLike

Seed: TypeAlias = int | SeedGenerator | Tensor | None

_seeded = converting("seed", lambda seed: seed if isinstance(seed, Tensor) else draw_seed(seed))
_floats = converting("dtype", standardize_dtype)


def seed_dtype() -> str:
    return "uint32"


@_floats
@_seeded
@operation
def normal(
    shape: Sequence[int], mean: TensorLike = 0.0, stddev: TensorLike = 1.0, dtype: DTypeLike = None, seed: Seed = None
) -> Tensor: ...
@_floats
@_seeded
@operation
def truncated_normal(
    shape: Sequence[int], mean: TensorLike = 0.0, stddev: TensorLike = 1.0, dtype: DTypeLike = None, seed: Seed = None
) -> Tensor: ...
@_floats
@_seeded
@operation
def uniform(
    shape: Sequence[int], minval: TensorLike = 0.0, maxval: TensorLike = 1.0, dtype: DTypeLike = None, seed: Seed = None
) -> Tensor: ...
@_seeded
@operation
def randint(
    shape: Sequence[int], minval: TensorLike, maxval: TensorLike, dtype: DTypeLike = "int32", seed: Seed = None
) -> Tensor: ...
@_seeded
@operation
def categorical(logits: TensorLike, num_samples: int, dtype: DTypeLike = "int32", seed: Seed = None) -> Tensor: ...
@_floats
@_seeded
@operation
def gamma(shape: Sequence[int], alpha: TensorLike, dtype: DTypeLike = None, seed: Seed = None) -> Tensor: ...
@_floats
@_seeded
@operation
def beta(
    shape: Sequence[int], alpha: TensorLike, beta: TensorLike, dtype: DTypeLike = None, seed: Seed = None
) -> Tensor: ...
@_floats
@_seeded
@operation
def binomial(
    shape: Sequence[int], counts: TensorLike, probabilities: TensorLike, dtype: DTypeLike = None, seed: Seed = None
) -> Tensor: ...
@_seeded
@operation
def shuffle(x: TensorLike, axis: int = 0, seed: Seed = None) -> Tensor: ...
@_seeded
@operation
def dropout(
    inputs: TensorLike, rate: float, noise_shape: Sequence[int | None] | None = None, seed: Seed = None
) -> Tensor: ...
