"""New tensors. Where nothing else decides their type, it is Keras's `floatx`."""

from collections.abc import Sequence

from keras.src.backend.common import standardize_dtype

from keras_kerata.src.arguments import converting
from keras_kerata.src.operation import operation
from keras_kerata.src.tensor import DTypeLike, Tensor, TensorLike, convert_to_tensor


def array(x: TensorLike, dtype: DTypeLike = None) -> Tensor:
    return convert_to_tensor(x, dtype)


@operation
def copy(x: TensorLike) -> Tensor: ...
@operation
def view(x: TensorLike, dtype: DTypeLike = None) -> Tensor: ...
@operation
def ndim(x: TensorLike) -> int: ...
@operation
def size(x: TensorLike) -> int: ...


@converting("dtype", standardize_dtype)
@operation
def full(shape: int | Sequence[int], fill_value: TensorLike, dtype: DTypeLike = None) -> Tensor: ...
@converting("dtype", standardize_dtype)
@operation
def zeros(shape: int | Sequence[int], dtype: DTypeLike = None) -> Tensor: ...
@converting("dtype", standardize_dtype)
@operation
def ones(shape: int | Sequence[int], dtype: DTypeLike = None) -> Tensor: ...
@converting("dtype", standardize_dtype)
@operation
def empty(shape: int | Sequence[int], dtype: DTypeLike = None) -> Tensor: ...
@converting("dtype", standardize_dtype)
@operation
def eye(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike = None) -> Tensor: ...
@converting("dtype", standardize_dtype)
@operation
def tri(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike = None) -> Tensor: ...
@converting("dtype", standardize_dtype)
@operation
def identity(n: int, dtype: DTypeLike = None) -> Tensor: ...


@operation
def full_like(x: TensorLike, fill_value: TensorLike, dtype: DTypeLike = None) -> Tensor: ...
@operation
def zeros_like(x: TensorLike, dtype: DTypeLike = None) -> Tensor: ...
@operation
def ones_like(x: TensorLike, dtype: DTypeLike = None) -> Tensor: ...
@operation
def empty_like(x: TensorLike, dtype: DTypeLike = None) -> Tensor: ...


@operation
def arange(
    start: TensorLike, stop: TensorLike | None = None, step: TensorLike | None = None, dtype: DTypeLike = None
) -> Tensor: ...
@operation
def linspace(
    start: TensorLike,
    stop: TensorLike,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike = None,
    axis: int = 0,
) -> tuple[Tensor, Tensor] | Tensor: ...
@operation
def logspace(
    start: TensorLike,
    stop: TensorLike,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10,
    dtype: DTypeLike = None,
    axis: int = 0,
) -> Tensor: ...
@operation
def geomspace(
    start: TensorLike, stop: TensorLike, num: int = 50, endpoint: bool = True, dtype: DTypeLike = None, axis: int = 0
) -> Tensor: ...


@operation
def bartlett(x: int) -> Tensor: ...
@operation
def blackman(x: int) -> Tensor: ...
@operation
def hamming(x: int) -> Tensor: ...
@operation
def hanning(x: int) -> Tensor: ...
@operation
def kaiser(x: int, beta: TensorLike) -> Tensor: ...
