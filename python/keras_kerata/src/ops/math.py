"""The functions of `keras.ops.math`."""

from collections.abc import Sequence
from typing import NoReturn

from keras_kerata.src.operation import operation
from keras_kerata.src.tensor import Axes, Tensor, TensorLike


@operation
def segment_sum(
    data: TensorLike, segment_ids: TensorLike, num_segments: int | None = None, sorted: bool = False
) -> Tensor: ...
@operation
def segment_prod(
    data: TensorLike, segment_ids: TensorLike, num_segments: int | None = None, sorted: bool = False
) -> Tensor: ...
@operation
def segment_max(
    data: TensorLike, segment_ids: TensorLike, num_segments: int | None = None, sorted: bool = False
) -> Tensor: ...
@operation
def segment_min(
    data: TensorLike, segment_ids: TensorLike, num_segments: int | None = None, sorted: bool = False
) -> Tensor: ...
@operation
def top_k(x: TensorLike, k: int, sorted: bool = True, is_stable: bool = True) -> tuple[Tensor, Tensor]: ...
@operation
def in_top_k(targets: TensorLike, predictions: TensorLike, k: int) -> Tensor: ...


@operation
def rsqrt(x: TensorLike) -> Tensor: ...
@operation
def erf(x: TensorLike) -> Tensor: ...
@operation
def erfc(x: TensorLike) -> Tensor: ...
@operation
def erfinv(x: TensorLike) -> Tensor: ...
@operation
def lgamma(x: TensorLike) -> Tensor: ...
@operation
def gammainc(x1: TensorLike, x2: TensorLike) -> Tensor: ...
@operation
def logsumexp(x: TensorLike, axis: Axes = None, keepdims: bool = False) -> Tensor: ...
@operation
def logdet(x: TensorLike) -> Tensor: ...
@operation
def cdist(x: TensorLike, y: TensorLike) -> Tensor: ...


# Complex numbers are a pair: their real parts and their imaginary ones.
@operation
def fft(x: Sequence[TensorLike]) -> tuple[Tensor, Tensor]: ...
@operation
def fft2(x: Sequence[TensorLike]) -> tuple[Tensor, Tensor]: ...
@operation
def ifft2(x: Sequence[TensorLike]) -> tuple[Tensor, Tensor]: ...
@operation
def rfft(x: TensorLike, fft_length: int | None = None) -> tuple[Tensor, Tensor]: ...
@operation
def irfft(x: Sequence[TensorLike], fft_length: int | None = None) -> Tensor: ...
@operation
def extract_sequences(x: TensorLike, sequence_length: int, sequence_stride: int) -> Tensor: ...
@operation
def stft(
    x: TensorLike,
    sequence_length: int,
    sequence_stride: int,
    fft_length: int,
    window: str | TensorLike | None = "hann",
    center: bool = True,
) -> tuple[Tensor, Tensor]: ...
@operation
def istft(
    x: Sequence[TensorLike],
    sequence_length: int,
    sequence_stride: int,
    fft_length: int,
    length: int | None = None,
    window: str | TensorLike | None = "hann",
    center: bool = True,
) -> Tensor: ...


def _get_complex_tensor_from_tuple(x: Sequence[TensorLike]) -> NoReturn:
    """`keras.ops.polar` calls this."""
    raise NotImplementedError("polar gives complex numbers, which Kerata lacks: keep r * cos(a) and r * sin(a) apart")
