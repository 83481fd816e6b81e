"""The functions of `keras.ops.nn`. Keras fills in its default `data_format` before it calls one."""

from collections.abc import Sequence

from keras.src.backend import config

from keras_kerata.src.operation import operation, operation_named
from keras_kerata.src.tensor import Axes, DTypeLike, Tensor, TensorLike

# One for each spatial axis, or one for all.
Sizes = int | Sequence[int]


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
def squareplus(x: TensorLike, b: float = 4) -> Tensor: ...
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
def glu(x: TensorLike, axis: int = -1) -> Tensor: ...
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
def sparsemax(x: TensorLike, axis: int = -1) -> Tensor: ...
@operation
def max_pool(
    inputs: TensorLike,
    pool_size: Sizes,
    strides: Sizes | None = None,
    padding: str = "valid",
    data_format: str | None = None,
) -> Tensor: ...
@operation
def average_pool(
    inputs: TensorLike,
    pool_size: Sizes,
    strides: Sizes | None = None,
    padding: str = "valid",
    data_format: str | None = None,
) -> Tensor: ...
@operation
def adaptive_average_pool(inputs: TensorLike, output_size: Sizes, data_format: str | None = None) -> Tensor: ...
@operation
def adaptive_max_pool(inputs: TensorLike, output_size: Sizes, data_format: str | None = None) -> Tensor: ...
@operation
def conv(
    inputs: TensorLike,
    kernel: TensorLike,
    strides: Sizes = 1,
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Sizes = 1,
) -> Tensor: ...
@operation
def depthwise_conv(
    inputs: TensorLike,
    kernel: TensorLike,
    strides: Sizes = 1,
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Sizes = 1,
) -> Tensor: ...
@operation
def separable_conv(
    inputs: TensorLike,
    depthwise_kernel: TensorLike,
    pointwise_kernel: TensorLike,
    strides: Sizes = 1,
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Sizes = 1,
) -> Tensor: ...
@operation
def conv_transpose(
    inputs: TensorLike,
    kernel: TensorLike,
    strides: Sizes = 1,
    padding: str = "valid",
    output_padding: Sizes | None = None,
    data_format: str | None = None,
    dilation_rate: Sizes = 1,
) -> Tensor: ...
@operation
def one_hot(
    x: TensorLike, num_classes: int, axis: int = -1, dtype: DTypeLike = None, sparse: bool = False
) -> Tensor: ...
@operation
def multi_hot(
    inputs: TensorLike, num_classes: int, axis: int = -1, dtype: DTypeLike = None, sparse: bool = False
) -> Tensor: ...
@operation
def moments(x: TensorLike, axes: Axes, keepdims: bool = False, synchronized: bool = False) -> Tensor: ...
@operation
def batch_normalization(
    x: TensorLike,
    mean: TensorLike,
    variance: TensorLike,
    axis: int,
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
def psnr(x1: TensorLike, x2: TensorLike, max_val: float) -> Tensor: ...
@operation
def unfold(x: TensorLike, kernel_size: Sizes, dilation: Sizes = 1, padding: Sizes = 0, stride: Sizes = 1) -> Tensor: ...
@operation
def fold(
    x: TensorLike,
    output_size: Sizes,
    kernel_size: Sizes,
    dilation: Sizes = 1,
    padding: Sizes = 0,
    stride: Sizes = 1,
) -> Tensor: ...
@operation
def depth_to_space(x: TensorLike, block_size: int, data_format: str = "channels_last") -> Tensor: ...
@operation
def space_to_depth(x: TensorLike, block_size: int, data_format: str = "channels_last") -> Tensor: ...
@operation
def layer_normalization(
    x: TensorLike,
    gamma: TensorLike | None = None,
    beta: TensorLike | None = None,
    axis: Axes = -1,
    epsilon: float | None = None,
) -> Tensor: ...
@operation
def rms_normalization(
    x: TensorLike, scale: TensorLike | None = None, axis: Axes = -1, epsilon: float | None = None
) -> Tensor: ...


@operation_named("kerata.binary_crossentropy")
def _binary(target: TensorLike, output: TensorLike, from_logits: bool, epsilon: float) -> Tensor: ...
@operation_named("kerata.categorical_crossentropy")
def _categorical(target: TensorLike, output: TensorLike, from_logits: bool, axis: int, epsilon: float) -> Tensor: ...
@operation_named("kerata.sparse_categorical_crossentropy")
def _sparse(target: TensorLike, output: TensorLike, from_logits: bool, axis: int, epsilon: float) -> Tensor: ...


def binary_crossentropy(target: TensorLike, output: TensorLike, from_logits: bool = False) -> Tensor:
    return _binary(target, output, from_logits, config.epsilon())


def categorical_crossentropy(
    target: TensorLike, output: TensorLike, from_logits: bool = False, axis: int = -1
) -> Tensor:
    return _categorical(target, output, from_logits, axis, config.epsilon())


def sparse_categorical_crossentropy(
    target: TensorLike, output: TensorLike, from_logits: bool = False, axis: int = -1
) -> Tensor:
    return _sparse(target, output, from_logits, axis, config.epsilon())


@operation_named("dot_product_attention")
def _attention(
    query: TensorLike,
    key: TensorLike,
    value: TensorLike,
    bias: TensorLike | None,
    mask: TensorLike | None,
    scale: float | None,
    is_causal: bool,
    attn_logits_soft_cap: float | None,
) -> Tensor: ...


def dot_product_attention(
    query: TensorLike,
    key: TensorLike,
    value: TensorLike,
    bias: TensorLike | None = None,
    mask: TensorLike | None = None,
    scale: float | None = None,
    is_causal: bool = False,
    flash_attention: bool | None = None,
    attn_logits_soft_cap: float | None = None,
) -> Tensor:
    """`flash_attention` changes nothing: attention is one fused op with or without it."""
    return _attention(query, key, value, bias, mask, scale, is_causal, attn_logits_soft_cap)
