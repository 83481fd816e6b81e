"""The functions of `keras.ops.core`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keras_kerata.src.gradients import custom_gradient, grad
from keras_kerata.src.operation import operation, operation_named
from keras_kerata.src.ops.control import (
    associative_scan,
    cond,
    fori_loop,
    map,
    remat,
    scan,
    switch,
    vectorized_map,
    while_loop,
)
from keras_kerata.src.tensor import DTypeLike, Tensor, TensorLike, convert_to_tensor

__all__ = [
    "associative_scan", "cast", "cond", "convert_to_numpy", "convert_to_tensor", "custom_gradient", "fori_loop", "grad",
    "is_tensor", "map", "remat", "scan", "scatter", "scatter_update", "shape", "slice", "slice_update", "stop_gradient",
    "switch", "unstack", "vectorized_map", "while_loop",
]  # fmt: skip


def cast(x: TensorLike, dtype: DTypeLike) -> Tensor:
    return convert_to_tensor(x, dtype)


def convert_to_numpy(x: TensorLike) -> NDArray[Any]:
    return np.array(x)


def is_tensor(x: object) -> bool:
    return isinstance(x, Tensor)


def shape(x: TensorLike) -> tuple[int, ...]:
    return tuple(x.shape) if hasattr(x, "shape") else convert_to_tensor(x).shape


@operation_named("cast")
def convert(x: Tensor, dtype: str) -> Tensor: ...
@operation
def get_item(x: Tensor, key: tuple[Any, ...]) -> Tensor: ...
@operation
def scatter(indices: TensorLike, values: TensorLike, shape: Sequence[int]) -> Tensor: ...
@operation
def scatter_update(
    inputs: TensorLike, indices: TensorLike, updates: TensorLike, reduction: str | None = None
) -> Tensor: ...
@operation
def slice(inputs: TensorLike, start_indices: TensorLike, shape: Sequence[int]) -> Tensor: ...
@operation
def slice_update(inputs: TensorLike, start_indices: TensorLike, updates: TensorLike) -> Tensor: ...
@operation
def stop_gradient(variable: TensorLike) -> Tensor: ...
@operation
def unstack(x: TensorLike, num: int | None = None, axis: int = 0) -> list[Tensor]: ...
