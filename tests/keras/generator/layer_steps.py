"""Steps that add layers. Each takes the graph and a value, and gives a function from such a value to the next.

The function is sometimes applied to a second value too, which shares its layers.
"""

import math

import keras
import numpy as np
from keras import layers

from generator.graph import ROWS, Value
from generator.steps import step

ACTIVATIONS = (
    *("relu", "relu6", "leaky_relu", "elu", "celu", "selu", "gelu", "silu", "hard_silu", "mish", "softplus"),
    *("squareplus", "softsign", "sigmoid", "hard_sigmoid", "log_sigmoid", "tanh", "hard_tanh", "log_softmax"),
)


def activation(g):
    return g.pick(None, g.pick(*ACTIVATIONS))


def keeping_mask(layer, **arguments):
    return lambda v: Value(layer(v.tensor, **arguments), v.masked or "mask" in arguments)


def dropping_mask(layer, **arguments):
    return lambda v: Value(layer(v.tensor, **arguments))


def maybe_mask(g, v, keyword="mask"):
    return {keyword: g.mask(v.shape[:1])} if v.rank == 2 and g.chance(0.3) else {}


@step(3, any_length=True)
def dense(g, v):
    return keeping_mask(g.layer(layers.Dense, g.width(), activation(g), use_bias=g.chance(0.8)))


@step(2, any_length=True)
def pointwise(g, v):
    features = v.shape[-1]
    make = g.pick(
        lambda: layers.Activation(g.pick(*ACTIVATIONS, "exponential", "softmax", "tanh_shrink")),
        lambda: layers.ReLU(g.pick(None, 0.7, 6), g.pick(0, 0.2), g.pick(0, 0.15)),
        lambda: layers.LeakyReLU(g.pick(0.1, 0.3)),
        lambda: layers.Rescaling(g.pick(0.5, g.uniform([features]).tolist()), g.pick(0, -0.2)),
        lambda: layers.Identity(),
    )
    return keeping_mask(make())


@step(1, any_length=True)
def normalization(g, v):
    features = v.shape[-1:]
    mean, variance = g.uniform(features).tolist(), g.uniform(features, 0.5, 2).tolist()
    if g.chance(0.7):
        return keeping_mask(layers.Normalization(mean=mean, variance=variance, invert=g.chance(0.3)))
    layer = layers.Normalization(axis=g.pick(-1, None))
    layer.build((None, *v.shape))
    layer.adapt(g.uniform((ROWS, *v.shape), -1, 3))
    return keeping_mask(layer)


@step(1, any_length=True)
def softmax(g, v):
    layer = layers.Softmax(g.pick(g.axis(v.rank), g.axes(v.rank)))
    if g.chance(0.5):
        return lambda v: Value(layer(v.plain()))
    shape = (*(g.pick(size, 1) for size in v.shape[:-1]), v.shape[-1])
    mask = g.mask(shape) if g.chance(0.8) else g.input(shape, "float32", g.uniform((ROWS, *shape), 0.2, 1.2))
    return lambda v: Value(layer(v.tensor, mask=mask) * 1.0)  # No later layer could use a mask of this rank.


@step(3, any_length=True)
def batch_normalization(g, v):
    options = {"momentum": g.pick(0.5, 0.9), "epsilon": g.pick(0.01, 0.1), "center": g.chance(0.8)}
    axis = -1 if None in v.shape or g.chance(0.7) else g.axis(v.rank)
    layer = g.layer(layers.BatchNormalization, axis, scale=g.chance(0.8), **options)
    if (None, *v.shape)[axis] == 1:  # Keras cannot take the masked statistics of a single feature.
        mode = g.training()
        return lambda v: Value(layer(v.plain(), **mode))
    return keeping_mask(layer, **maybe_mask(g, v), **g.training())


@step(2, any_length=True)
def layer_normalization(g, v):
    axis = -1 if None in v.shape else g.pick(g.axis(v.rank), g.axes(v.rank))
    options = {"epsilon": g.pick(0.01, 0.1), "center": g.chance(0.8), "scale": g.chance(0.8)}
    return keeping_mask(g.layer(layers.LayerNormalization, axis, **options))


@step(1, any_length=True)
def noise(g, v):
    """The draws are not Keras's, so each layer either has nothing to draw or is told not to."""
    spatial = {2: [layers.SpatialDropout1D], 3: [layers.SpatialDropout2D]}.get(v.rank, [])
    kind = g.pick(layers.Dropout, layers.GaussianNoise, *spatial)
    if g.chance(0.3):
        return keeping_mask(kind(0.0))
    return keeping_mask(kind(0.4), **g.training(required=True, choices=[False]))


@step(1, ranks=[3])
def augmentation(g, v):
    if g.chance(0.5):
        layer = g.pick(layers.RandomFlip, lambda: layers.RandomRotation(0.2), lambda: layers.RandomZoom(0.2))()
        return dropping_mask(layer, **g.training(required=True, choices=[False]))
    # A range of one number leaves nothing to chance.
    kind, ranges = g.pick((layers.RandomTranslation, 2), (layers.RandomRotation, 1), (layers.RandomZoom, 2))
    options = {"fill_mode": g.pick("reflect", "wrap", "nearest", "constant"), "fill_value": 0.5}
    return dropping_mask(kind(*[(g.pick(0.13, -0.37),) * 2 for _ in range(ranges)], **options), **g.training())


def window(g, v, paddings=("valid", "same")):
    """Options that give a convolution over the inner axes at least one output."""
    lengths = v.shape[:-1]
    size = [g.random.randint(1, min(3, length)) for length in lengths]
    options = {"kernel_size": size, "padding": g.pick(*paddings), "activation": activation(g)}
    rates = [g.pick(1, 2) if 2 * k - 1 <= length else 1 for k, length in zip(size, lengths, strict=True)]
    return options | {"use_bias": g.chance(0.8)} | g.pick({}, {"strides": 2}, {"dilation_rate": rates})


@step(3, ranks=[2, 3])
def convolution(g, v):
    groups = 2 if v.shape[-1] % 2 == 0 and g.chance(0.3) else 1
    filters = g.pick(2, 4) if groups == 2 else g.width()
    if v.rank == 2:
        options = window(g, v, ("valid", "same", "causal"))
        return dropping_mask(g.layer(layers.Conv1D, filters, groups=groups, **options))
    return dropping_mask(g.layer(layers.Conv2D, filters, groups=groups, **window(g, v)))


@step(3, ranks=[3])
def separable_convolution(g, v):
    kind, filters = g.pick((layers.DepthwiseConv2D, []), (layers.SeparableConv2D, [g.width()]))
    return dropping_mask(g.layer(kind, *filters, depth_multiplier=g.pick(1, 2), **window(g, v)))


@step(2, ranks=[3], grows=True)
def transposed_convolution(g, v):
    options = window(g, v)
    if "strides" in options and g.chance(0.4):
        options["output_padding"] = (g.pick(0, 1), g.pick(0, 1))
    return dropping_mask(g.layer(layers.Conv2DTranspose, 2, **options))


@step(2, ranks=[2, 3])
def pooling(g, v):
    size = [g.random.randint(1, min(3, length)) for length in v.shape[:-1]]
    kind = getattr(layers, f"{g.pick('Max', 'Average')}Pooling{v.rank - 1}D")
    return dropping_mask(kind(size, g.pick(None, 1, 2), g.pick("valid", "same")))


@step(2, ranks=[2, 3], any_length=True)
def global_pooling(g, v):
    how = g.pick("Max", "Average", "Average")
    layer = getattr(layers, f"Global{how}Pooling{v.rank - 1}D")(keepdims=None not in v.shape and g.chance(0.3))
    return dropping_mask(layer, **(maybe_mask(g, v) if how == "Average" else {}))


@step(2, ranks=[3], grows=True)
def enlarging(g, v):
    padding = layers.ZeroPadding2D(g.pick(1, (0, 1), ((0, 1), (2, 0))))
    return dropping_mask(g.pick(padding, layers.UpSampling2D(g.pick(2, (1, 2)), None, g.pick("nearest", "bilinear"))))


@step(2)
def reshaping(g, v):
    shape = v.shape
    targets = [(*shape[:-1], 1, shape[-1])] if v.rank < 3 else [(math.prod(shape[:2]), -1), (shape[0], -1)]
    order = g.random.sample(range(1, v.rank + 1), v.rank)
    layer = g.pick(layers.Flatten(), layers.Reshape(g.pick(*targets)), layers.Permute(order))
    return lambda v: Value(layer(v.plain()))


@step(4, any_length=True)
def merging(g, v):
    kind = g.pick(layers.Add, layers.Subtract, layers.Multiply, layers.Average, layers.Maximum, layers.Minimum)
    shapes = [v.shape] * 4 + [(*v.shape[:-1], 1)] + [v.shape[-1:]] * (None not in v.shape)
    count = 1 if kind is layers.Subtract else g.pick(1, 1, 2)
    others, place, layer = [g.partner(g.pick(*shapes), v) for _ in range(count)], g.random.randint(0, count), kind()

    def merge(v):
        parts = [*others[:place], v, *others[place:]]
        return Value(layer([part.tensor for part in parts]), any(part.masked for part in parts))

    return merge


@step(2, any_length=True, grows=True)
def concatenation(g, v):
    other, layer = g.partner(v.shape, v), layers.Concatenate(-1 if None in v.shape else g.axis(v.rank))
    return lambda v: Value(layer([v.tensor, other.tensor]), v.masked or other.masked)


def recurrent_layer(g, units, **options):
    kind = g.pick(layers.SimpleRNN, layers.GRU, layers.LSTM)
    options |= {"activation": g.pick("tanh", "tanh", "relu", "softsign"), "use_bias": g.chance(0.8)}
    if kind is not layers.SimpleRNN:
        options["recurrent_activation"] = g.pick("sigmoid", "sigmoid", "hard_sigmoid")
    if kind is layers.GRU:
        options["reset_after"] = g.chance(0.6)
    return g.layer(kind, units, **options)


@step(5, ranks=[2], any_length=True)
def recurrence(g, v):
    units, directions, arguments = g.width(), g.pick(1, 1, 2), maybe_mask(g, v)
    options = {"return_sequences": g.chance(0.6), "return_state": g.chance(0.25)}
    options["go_backwards"] = directions == 1 and g.chance(0.3)
    if g.chance(0.15):
        options |= {"dropout": 0.3, "recurrent_dropout": g.pick(0.0, 0.3)}
        arguments |= g.training(required=True, choices=[False])
    layer = recurrent_layer(g, units, zero_output_for_mask=g.chance(0.2), **options)
    states = directions * (2 if isinstance(layer, layers.LSTM) else 1)
    if directions == 2:
        backward = None
        if not options["return_state"] and g.chance(0.25):
            backward = g.layer(type(layer), units, "softsign", **options | {"go_backwards": True})
        layer = layers.Bidirectional(layer, g.pick("concat", "sum", "mul", "ave", None), backward_layer=backward)
    if g.chance(0.25):
        arguments["initial_state"] = [g.partner((units,)).tensor for _ in range(states)]

    def run(v):
        # Given a state, Keras 3 overlooks the mask that the sequence carries.
        x = v.plain() if "initial_state" in arguments and "mask" not in arguments else v.tensor
        outputs = keras.tree.flatten(layer(x, **arguments))
        y = outputs[0] * 1.0 if v.masked or "mask" in arguments else outputs[0]  # Keras 3.16.0 loses the mask here.
        for index, other in enumerate(outputs[1:]):
            other = other[:, None] if other.ndim < y.ndim else other
            y = y + other * (0.3 * index - 0.4) if other.shape[-1] == y.shape[-1] else y + other[..., :1]
        return Value(y)

    return run


@step(4, ranks=[2, 3], any_length=True)
def attention(g, v):
    options = {"use_bias": g.chance(0.8), "use_gate": g.chance(0.15)}
    options["output_shape"] = g.pick(None, None, (3,))
    others = [g.partner(v.shape, v) for _ in range(g.pick(0, 0, 1, 2))]
    arguments = {"return_attention_scores": None not in v.shape and g.chance(0.2)}
    if v.rank == 3:
        options["attention_axes"] = g.pick(None, (1,), (2,), (1, 2))
    else:
        options["sliding_window"] = g.pick(None, None, None, 2)
        arguments["use_causal_mask"] = g.chance(0.3)
        arguments |= maybe_mask(g, v, g.pick("value_mask", "value_mask", "key_mask", "query_mask"))
        if g.chance(0.25):
            arguments["attention_mask"] = g.mask((g.pick(1, v.shape[0]), v.shape[0]))
    if g.chance(0.15):
        options["dropout"] = 0.3
        arguments |= g.training(required=True, choices=[False])
    if v.rank == 3 or "dropout" in options or arguments["return_attention_scores"]:
        options["value_dim"] = g.pick(None, 3)  # In other cases Keras on JAX needs it to equal key_dim.
    layer = g.layer(layers.MultiHeadAttention, g.pick(1, 2), 2, **options)
    named = ["value", "key"] if g.chance(0.3) else []

    def own_copy(v):
        """Keras 3.16.0 erases the mask from the very tensors that attention is given, so no other layer gets these."""
        return layers.Rescaling(1.0)(v.tensor) if v.masked else v.tensor

    def run(v):
        query = own_copy(v)
        rest = [own_copy(other) for other in others] or [query]
        y = layer(query, *rest[len(named) :], **dict(zip(named, rest, strict=False)), **arguments)
        if not arguments["return_attention_scores"]:
            return Value(y, v.masked)
        first_scores = layers.Flatten()(y[1] * 1.0)[:, :1]
        return Value(y[0] + first_scores[(slice(None), *[np.newaxis] * (v.rank - 1))])

    return run
