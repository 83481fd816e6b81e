"""The functions of `keras.random`."""

from collections.abc import Sequence
from typing import Any

from keras.src.random.seed_generator import SeedGenerator, draw_seed

from keras_kerata.src.operation import operation
from keras_kerata.src.tensor import Axes, DTypeLike, Tensor, TensorLike


@operation
def normal(
    shape: Sequence[int], mean: float = 0.0, stddev: float = 1.0, dtype: DTypeLike = None, seed: Any = None
) -> Tensor: ...
@operation
def uniform(
    shape: Sequence[int], minval: float = 0.0, maxval: float = 1.0, dtype: DTypeLike = None, seed: Any = None
) -> Tensor: ...
@operation
def categorical(
    logits: TensorLike, num_samples: TensorLike, dtype: DTypeLike = "int32", seed: Any = None
) -> Tensor: ...
@operation
def randint(
    shape: Sequence[int], minval: TensorLike, maxval: TensorLike, dtype: DTypeLike = "int32", seed: Any = None
) -> Tensor: ...
@operation
def truncated_normal(
    shape: Sequence[int], mean: float = 0.0, stddev: float = 1.0, dtype: DTypeLike = None, seed: Any = None
) -> Tensor: ...
@operation
def dropout(
    inputs: TensorLike, rate: TensorLike, noise_shape: TensorLike | None = None, seed: Any = None
) -> Tensor: ...
@operation
def shuffle(x: TensorLike, axis: Axes = 0, seed: Any = None) -> Tensor: ...
@operation
def gamma(shape: Sequence[int], alpha: TensorLike, dtype: DTypeLike = None, seed: Any = None) -> Tensor: ...
@operation
def binomial(
    shape: Sequence[int], counts: TensorLike, probabilities: TensorLike, dtype: DTypeLike = None, seed: Any = None
) -> Tensor: ...
@operation
def beta(
    shape: Sequence[int], alpha: TensorLike, beta: TensorLike, dtype: DTypeLike = None, seed: Any = None
) -> Tensor: ...


def seed_dtype() -> str:
    return "uint32"
