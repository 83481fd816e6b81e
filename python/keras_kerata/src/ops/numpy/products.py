"""Products of vectors, matrices and tensors."""

from collections.abc import Sequence

from keras_kerata.src.operation import operation, operation_named
from keras_kerata.src.tensor import Tensor, TensorLike


@operation
def matmul(x1: TensorLike, x2: TensorLike) -> Tensor: ...
@operation
def dot(x1: TensorLike, x2: TensorLike) -> Tensor: ...
@operation
def vdot(x1: TensorLike, x2: TensorLike) -> Tensor: ...
@operation
def inner(x1: TensorLike, x2: TensorLike) -> Tensor: ...
@operation
def outer(x1: TensorLike, x2: TensorLike) -> Tensor: ...
@operation
def kron(x1: TensorLike, x2: TensorLike) -> Tensor: ...
@operation
def tensordot(x1: TensorLike, x2: TensorLike, axes: int | Sequence[int | Sequence[int]] = 2) -> Tensor: ...
@operation
def cross(
    x1: TensorLike, x2: TensorLike, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> Tensor: ...
@operation
def trace(x: TensorLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor: ...
@operation
def correlate(x1: TensorLike, x2: TensorLike, mode: str = "valid") -> Tensor: ...
@operation
def slogdet(x: TensorLike) -> tuple[Tensor, Tensor]: ...
@operation_named("einsum")
def _einsum(subscripts: str, operands: Sequence[TensorLike]) -> Tensor: ...


def einsum(subscripts: str, *operands: TensorLike, **kwargs: object) -> Tensor:
    """`optimize` changes nothing: the library chooses the order of the products."""
    if unknown := kwargs.keys() - {"optimize"}:
        raise TypeError(f"einsum() does not take {', '.join(sorted(unknown))}")
    return _einsum(subscripts, operands)
