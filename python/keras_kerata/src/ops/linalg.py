"""The functions of `keras.ops.linalg`."""

from typing import NoReturn

from keras_kerata import _native
from keras_kerata.src.gradients import jvp as jvp
from keras_kerata.src.operation import operation, operation_named
from keras_kerata.src.ops import numpy
from keras_kerata.src.tensor import Axes, Tensor, TensorLike


@operation
def cholesky_inverse(x: TensorLike, upper: bool = False) -> Tensor: ...
@operation
def det(x: TensorLike) -> Tensor: ...
@operation
def inv(x: TensorLike) -> Tensor: ...
@operation
def lu_factor(x: TensorLike) -> tuple[Tensor, Tensor]: ...
@operation
def eigh(x: TensorLike) -> tuple[Tensor, Tensor]: ...
@operation
def qr(x: TensorLike, mode: str = "reduced") -> tuple[Tensor, Tensor]: ...
@operation
def solve(a: TensorLike, b: TensorLike) -> Tensor: ...
@operation
def solve_triangular(a: TensorLike, b: TensorLike, lower: bool = False) -> Tensor: ...
@operation
def lstsq(a: TensorLike, b: TensorLike, rcond: float | None = None) -> Tensor: ...
@operation
def matrix_power(x: TensorLike, n: int) -> Tensor: ...
@operation
def matrix_rank(x: TensorLike, tol: float | None = None) -> Tensor: ...
@operation
def pinv(x: TensorLike, rcond: float | None = None) -> Tensor: ...
@operation
def norm(x: TensorLike, ord: float | str | None = None, axis: Axes = None, keepdims: bool = False) -> Tensor: ...
@operation_named("cholesky")
def _cholesky(x: TensorLike, upper: bool) -> Tensor: ...
@operation_named("svd")
def _svd(x: TensorLike, full_matrices: bool, compute_uv: bool) -> tuple[Tensor, ...]: ...


def cholesky(x: TensorLike, upper: bool = False) -> Tensor:
    """As on JAX, a matrix that has no factor is an error outside a trace, and gives NaN inside one."""
    factor = _cholesky(x, upper)
    if not _native.is_tracing() and numpy.any(numpy.isnan(factor)):
        raise _native.InputError("the matrix is not positive definite")
    return factor


def svd(x: TensorLike, full_matrices: bool = True, compute_uv: bool = True) -> Tensor | tuple[Tensor, ...]:
    results = _svd(x, full_matrices, compute_uv)
    return results if compute_uv else results[0]


def eig(x: TensorLike) -> NoReturn:
    raise NotImplementedError("eig gives complex numbers, which Kerata lacks: for a symmetric matrix, use eigh")
