"""Reading by indices, sorting and searching."""

from collections.abc import Sequence

from keras_kerata.src.operation import operation, operation_named
from keras_kerata.src.tensor import Tensor, TensorLike


@operation
def take(x: TensorLike, indices: TensorLike, axis: int | None = None) -> Tensor: ...
@operation
def take_along_axis(x: TensorLike, indices: TensorLike, axis: int | None = None) -> Tensor: ...
@operation
def unravel_index(indices: TensorLike, shape: Sequence[int]) -> tuple[Tensor, ...]: ...
@operation
def nonzero(x: TensorLike) -> tuple[Tensor, ...]: ...


@operation
def sort(x: TensorLike, axis: int | None = -1) -> Tensor: ...
@operation
def argsort(x: TensorLike, axis: int | None = -1) -> Tensor: ...
@operation
def argpartition(x: TensorLike, kth: int, axis: int | None = -1) -> Tensor: ...
@operation
def searchsorted(sorted_sequence: TensorLike, values: TensorLike, side: str = "left") -> Tensor: ...
@operation
def digitize(x: TensorLike, bins: TensorLike) -> Tensor: ...
@operation
def isin(x1: TensorLike, x2: TensorLike, assume_unique: bool = False, invert: bool = False) -> Tensor: ...


@operation_named("unique")
def _unique(
    x: TensorLike,
    return_index: bool,
    return_inverse: bool,
    return_counts: bool,
    axis: int | None,
    size: int | None,
    fill_value: float | None,
) -> tuple[Tensor, ...]: ...


def unique(
    x: TensorLike,
    sorted: bool = True,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    size: int | None = None,
    fill_value: float | None = None,
) -> Tensor | tuple[Tensor, ...]:
    results = _unique(x, return_index, return_inverse, return_counts, axis, size, fill_value)
    return results if len(results) > 1 else results[0]
