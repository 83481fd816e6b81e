"""The functions of `keras.ops.nn`."""

from collections.abc import Sequence
from typing import Any

from keras_kerata.src.operation import operation
from keras_kerata.src.tensor import Axes, DTypeLike, Tensor, TensorLike


@operation
def relu(x: TensorLike) -> Tensor: ...
@operation
def relu6(x: TensorLike) -> Tensor: ...
@operation
def sigmoid(x: TensorLike) -> Tensor: ...
@operation
def sparse_sigmoid(x: TensorLike) -> Tensor: ...
@operation
def tanh(x: TensorLike) -> Tensor: ...
@operation
def tanh_shrink(x: TensorLike) -> Tensor: ...
@operation
def softplus(x: TensorLike) -> Tensor: ...
@operation
def softsign(x: TensorLike) -> Tensor: ...
@operation
def soft_shrink(x: TensorLike, threshold: float = 0.5) -> Tensor: ...
@operation
def sparse_plus(x: TensorLike) -> Tensor: ...
@operation
def silu(x: TensorLike) -> Tensor: ...
@operation
def squareplus(x: TensorLike, b: int = 4) -> Tensor: ...
@operation
def log_sigmoid(x: TensorLike) -> Tensor: ...
@operation
def leaky_relu(x: TensorLike, negative_slope: float = 0.2) -> Tensor: ...
@operation
def hard_sigmoid(x: TensorLike) -> Tensor: ...
@operation
def hard_silu(x: TensorLike) -> Tensor: ...
@operation
def elu(x: TensorLike, alpha: float = 1.0) -> Tensor: ...
@operation
def selu(x: TensorLike) -> Tensor: ...
@operation
def gelu(x: TensorLike, approximate: bool = True) -> Tensor: ...
@operation
def celu(x: TensorLike, alpha: float = 1.0) -> Tensor: ...
@operation
def glu(x: TensorLike, axis: Axes = -1) -> Tensor: ...
@operation
def hard_tanh(x: TensorLike) -> Tensor: ...
@operation
def hard_shrink(x: TensorLike, threshold: float = 0.5) -> Tensor: ...
@operation
def threshold(x: TensorLike, threshold: TensorLike, default_value: TensorLike) -> Tensor: ...
@operation
def softmax(x: TensorLike, axis: Axes = -1) -> Tensor: ...
@operation
def log_softmax(x: TensorLike, axis: Axes = -1) -> Tensor: ...
@operation
def sparsemax(x: TensorLike, axis: Axes = -1) -> Tensor: ...
@operation
def max_pool(
    inputs: TensorLike,
    pool_size: TensorLike,
    strides: TensorLike | None = None,
    padding: str = "valid",
    data_format: TensorLike | None = None,
) -> Tensor: ...
@operation
def average_pool(
    inputs: TensorLike,
    pool_size: TensorLike,
    strides: TensorLike | None = None,
    padding: str = "valid",
    data_format: TensorLike | None = None,
) -> Tensor: ...
@operation
def adaptive_average_pool(
    inputs: TensorLike, output_size: TensorLike, data_format: TensorLike | None = None
) -> Tensor: ...
@operation
def adaptive_max_pool(inputs: TensorLike, output_size: TensorLike, data_format: TensorLike | None = None) -> Tensor: ...
@operation
def conv(
    inputs: TensorLike,
    kernel: TensorLike,
    strides: int = 1,
    padding: str = "valid",
    data_format: TensorLike | None = None,
    dilation_rate: int = 1,
) -> Tensor: ...
@operation
def depthwise_conv(
    inputs: TensorLike,
    kernel: TensorLike,
    strides: int = 1,
    padding: str = "valid",
    data_format: TensorLike | None = None,
    dilation_rate: int = 1,
) -> Tensor: ...
@operation
def separable_conv(
    inputs: TensorLike,
    depthwise_kernel: TensorLike,
    pointwise_kernel: TensorLike,
    strides: int = 1,
    padding: str = "valid",
    data_format: TensorLike | None = None,
    dilation_rate: int = 1,
) -> Tensor: ...
@operation
def conv_transpose(
    inputs: TensorLike,
    kernel: TensorLike,
    strides: int = 1,
    padding: str = "valid",
    output_padding: TensorLike | None = None,
    data_format: TensorLike | None = None,
    dilation_rate: int = 1,
) -> Tensor: ...
@operation
def one_hot(
    x: TensorLike, num_classes: TensorLike, axis: Axes = -1, dtype: DTypeLike = None, sparse: bool = False
) -> Tensor: ...
@operation
def multi_hot(
    x: TensorLike, num_classes: TensorLike, axis: Axes = -1, dtype: DTypeLike = None, sparse: bool = False
) -> Tensor: ...
@operation
def categorical_crossentropy(
    target: TensorLike, output: TensorLike, from_logits: bool = False, axis: Axes = -1
) -> Tensor: ...
@operation
def sparse_categorical_crossentropy(
    target: TensorLike, output: TensorLike, from_logits: bool = False, axis: Axes = -1
) -> Tensor: ...
@operation
def binary_crossentropy(target: TensorLike, output: TensorLike, from_logits: bool = False) -> Tensor: ...
@operation
def moments(x: TensorLike, axes: Axes, keepdims: bool = False, synchronized: bool = False) -> Tensor: ...
@operation
def batch_normalization(
    x: TensorLike,
    mean: TensorLike,
    variance: TensorLike,
    axis: Axes,
    offset: TensorLike | None = None,
    scale: TensorLike | None = None,
    epsilon: float = 0.001,
) -> Tensor: ...
@operation
def ctc_loss(
    target: TensorLike, output: TensorLike, target_length: TensorLike, output_length: TensorLike, mask_index: int = 0
) -> Tensor: ...
@operation
def ctc_decode(
    inputs: TensorLike,
    sequence_lengths: TensorLike,
    strategy: str = "greedy",
    beam_width: int = 100,
    top_paths: int = 1,
    merge_repeated: bool = True,
    mask_index: int = 0,
) -> Tensor: ...
@operation
def psnr(x1: TensorLike, x2: TensorLike, max_val: TensorLike) -> Tensor: ...
@operation
def dot_product_attention(
    query: TensorLike,
    key: TensorLike,
    value: TensorLike,
    bias: TensorLike | None = None,
    mask: TensorLike | None = None,
    scale: TensorLike | None = None,
    is_causal: bool = False,
    flash_attention: TensorLike | None = None,
    attn_logits_soft_cap: TensorLike | None = None,
) -> Tensor: ...
@operation
def unfold(
    input: TensorLike, kernel_size: TensorLike, dilation: int = 1, padding: int = 0, stride: int = 1
) -> Tensor: ...
@operation
def fold(
    x: TensorLike,
    output_size: TensorLike,
    kernel_size: TensorLike,
    dilation: int = 1,
    padding: int = 0,
    stride: int = 1,
) -> Tensor: ...
@operation
def depth_to_space(x: TensorLike, block_size: TensorLike, data_format: str = "channels_last") -> Tensor: ...
@operation
def space_to_depth(x: TensorLike, block_size: TensorLike, data_format: str = "channels_last") -> Tensor: ...
