"""A seeded property test: stacks of random layers, with random options, on inputs of random shapes."""

import math
import random

import keras
from harness import Case, add, compiled, numbers
from keras import layers

QUICK, SLOW = 6, 40  # How many seeds.


def pick(*choices):
    return random.choice(choices)


def activation():
    return pick(None, "relu", "tanh", "sigmoid", "gelu", "elu", "silu", "softplus")


def width():
    return random.randint(2, 5)


def window(shape):
    """Options that give a convolution over the inner axes of `shape` at least one output."""
    size = [random.randint(1, min(3, length)) for length in shape[:-1]]
    options = {"kernel_size": size, "padding": pick("valid", "same"), "activation": activation()}
    can_dilate = all(2 * k - 1 <= length for k, length in zip(size, shape, strict=False))
    return options | pick({}, {"strides": 2}, {"dilation_rate": 2 if can_dilate else 1})


def pool(shape):
    size = [random.randint(1, min(3, length)) for length in shape[:-1]]
    return {"pool_size": size, "strides": pick(1, 2), "padding": pick("valid", "same")}


def recurrent(**options):
    kind = pick(layers.SimpleRNN, layers.GRU, layers.LSTM)
    return kind(width(), return_sequences=pick(True, True, False), **options)


def residual(x):
    merge = pick(layers.Add, layers.Subtract, layers.Multiply, layers.Average, layers.Concatenate)
    return merge()([x, layers.Dense(x.shape[-1], "tanh")(x)])


def choices(shape):
    """Makers of the layers that take samples of this shape."""
    regularizer = pick(None, keras.regularizers.L2(0.01))
    yield lambda: layers.Dense(width(), activation(), use_bias=pick(True, False), kernel_regularizer=regularizer)
    yield lambda: layers.BatchNormalization(momentum=0.9, scale=pick(True, False))
    yield lambda: layers.LayerNormalization(epsilon=0.1)
    yield lambda: pick(layers.LeakyReLU(0.1), layers.Rescaling(0.5, 0.1), layers.Softmax())
    yield lambda: residual
    if len(shape) > 1:
        yield lambda: layers.Permute(random.sample(range(1, len(shape) + 1), len(shape)))
    if len(shape) == 2:
        yield lambda: layers.Conv1D(width(), **window(shape))
        yield lambda: pick(layers.MaxPooling1D, layers.AveragePooling1D)(**pool(shape))
        yield lambda: recurrent(go_backwards=pick(False, True))
        yield lambda: layers.Bidirectional(recurrent(), pick("concat", "sum"))
        yield lambda: lambda x: layers.MultiHeadAttention(pick(1, 2), 2)(x, x, use_causal_mask=pick(True, False))
        yield lambda: layers.Reshape((shape[0], 1, shape[1]))
    if len(shape) == 3:
        yield lambda: layers.Conv2D(width(), **window(shape))
        yield lambda: layers.DepthwiseConv2D(depth_multiplier=pick(1, 2), **window(shape))
        yield lambda: layers.SeparableConv2D(width(), **window(shape))
        yield lambda: layers.Conv2DTranspose(width(), pick(2, 3), pick(1, 2), pick("valid", "same"))
        yield lambda: pick(layers.MaxPooling2D, layers.AveragePooling2D)(**pool(shape))
        yield lambda: pick(layers.ZeroPadding2D(((0, 1), (2, 0))), layers.UpSampling2D((1, 2)))
        yield lambda: layers.Reshape((math.prod(shape[:2]), shape[2]))


def random_stack():
    shape = [random.randint(2, 7) for _ in range(pick(1, 2, 2, 3, 3, 3))]
    x = inputs = keras.Input(shape)
    for _ in range(random.randint(3, 6)):
        x = pick(*choices(x.shape[1:]))()(x)
    model = keras.Model(inputs, layers.Dense(2)(layers.Flatten()(x)))
    return Case(compiled(model, keras.optimizers.SGD(0.02)), numbers(*shape, rows=pick(8, 11, 12)))


for seed in range(QUICK + SLOW):  # The comparison seeds `random` from the case's name.
    add(f"seed_{seed}", random_stack, slow=seed >= QUICK)
