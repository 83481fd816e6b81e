"""The functions of `keras.ops.math`."""

from collections.abc import Sequence
from typing import Any

from keras_kerata.src.operation import operation
from keras_kerata.src.tensor import Axes, DTypeLike, Tensor, TensorLike


@operation
def segment_sum(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike | None = None, sorted: bool = False
) -> Tensor: ...
@operation
def segment_max(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike | None = None, sorted: bool = False
) -> Tensor: ...
@operation
def segment_min(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike | None = None, sorted: bool = False
) -> Tensor: ...
@operation
def segment_prod(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike | None = None, sorted: bool = False
) -> Tensor: ...
@operation
def top_k(x: TensorLike, k: TensorLike, sorted: bool = True, is_stable: bool = True) -> Tensor: ...
@operation
def in_top_k(targets: TensorLike, predictions: TensorLike, k: TensorLike) -> Tensor: ...
@operation
def logsumexp(x: TensorLike, axis: Axes = None, keepdims: bool = False) -> Tensor: ...
@operation
def cdist(x: TensorLike, y: TensorLike) -> Tensor: ...
@operation
def extract_sequences(x: TensorLike, sequence_length: TensorLike, sequence_stride: TensorLike) -> Tensor: ...
@operation
def fft(x: TensorLike) -> Tensor: ...
@operation
def fft2(x: TensorLike) -> Tensor: ...
@operation
def ifft2(x: TensorLike) -> Tensor: ...
@operation
def rfft(x: TensorLike, fft_length: TensorLike | None = None) -> Tensor: ...
@operation
def irfft(x: TensorLike, fft_length: TensorLike | None = None) -> Tensor: ...
@operation
def stft(
    x: TensorLike,
    sequence_length: TensorLike,
    sequence_stride: TensorLike,
    fft_length: TensorLike,
    window: str = "hann",
    center: bool = True,
) -> Tensor: ...
@operation
def istft(
    x: TensorLike,
    sequence_length: TensorLike,
    sequence_stride: TensorLike,
    fft_length: TensorLike,
    length: TensorLike | None = None,
    window: str = "hann",
    center: bool = True,
) -> Tensor: ...
@operation
def rsqrt(x: TensorLike) -> Tensor: ...
@operation
def erf(x: TensorLike) -> Tensor: ...
@operation
def erfc(x: TensorLike) -> Tensor: ...
@operation
def erfinv(x: TensorLike) -> Tensor: ...
@operation
def logdet(x: TensorLike) -> Tensor: ...
@operation
def gammainc(x1: TensorLike, x2: TensorLike) -> Tensor: ...
@operation
def lgamma(x: TensorLike) -> Tensor: ...
