"""Steps for the layers that layer_steps.py leaves out, but for those that draw."""

from keras import layers

from generator.graph import Value
from generator.steps import step


def unmasked(layer):
    """Keras is not consistent in what these do with a mask, and the written cases hold what it does."""
    return lambda v: Value(layer(v.plain()))


def layout(g):
    return g.pick("channels_last", "channels_first")


@step(3, ranks=(2, 3), grows=True)
def spatial(g, v):
    rank, data_format = v.rank - 1, layout(g)
    sizes = v.shape[1:] if data_format == "channels_first" else v.shape[:-1]

    def make(name, *args, **options):
        return lambda: getattr(layers, name.format(rank))(*args, data_format=data_format, **options)

    window = {"strides": g.pick(1, 2), "padding": "same"}
    return unmasked(
        g.pick(
            make("Conv{}D", g.width(), g.pick(1, 2, 3), **window),
            make("Conv{}DTranspose", g.width(), g.pick(1, 2, 3), **window),
            make("DepthwiseConv{}D", g.pick(1, 2), **window),
            make("SeparableConv{}D", g.width(), g.pick(1, 2), **window),
            make("AdaptiveAveragePooling{}D", min(*sizes, 2)),
            make("AdaptiveMaxPooling{}D", min(*sizes, 2)),
            make("ZeroPadding{}D", 1),
            make("GlobalAveragePooling{}D"),
        )()
    )


@step(2, ranks=(3,), grows=True)
def volume(g, v):
    """A volume has one axis more than the other steps take, so it is made and flattened here."""
    layer = g.pick(
        lambda: layers.Conv3D(2, 2, padding="same"),
        lambda: layers.Conv3DTranspose(1, 2, padding="same"),
        lambda: layers.MaxPooling3D(2, padding="same"),
        lambda: layers.AveragePooling3D(2, padding="same"),
        lambda: layers.AdaptiveMaxPooling3D(1),
        lambda: layers.AdaptiveAveragePooling3D(1),
        lambda: layers.GlobalMaxPooling3D(),
        lambda: layers.GlobalAveragePooling3D(),
        lambda: layers.UpSampling3D((1, 2, 1)),
        lambda: layers.Pipeline([layers.ZeroPadding3D(1), layers.Cropping3D(((0, 2), (1, 1), (2, 0)))]),
        lambda: layers.ConvLSTM2D(2, 2, padding="same"),
        lambda: layers.Pipeline([layers.Reshape((*v.shape, 1, 1)), layers.ConvLSTM3D(1, 2, padding="same")]),
    )()
    return lambda v: Value(layers.Flatten()(layer(layers.Reshape((*v.shape, 1))(v.plain()))))


@step(2, ranks=(3,))
def image(g, v):
    return unmasked(
        g.pick(
            lambda: layers.Resizing(g.pick(2, 5), g.pick(3, 4), g.pick("bilinear", "bicubic", "nearest")),
            lambda: layers.CenterCrop(g.pick(1, 2), g.pick(1, 2)),
            lambda: layers.Cropping2D(((0, v.shape[0] // 2), (v.shape[1] // 2, 0))),
            lambda: layers.ConvLSTM1D(2, 2, padding="same", return_sequences=g.chance(0.5)),
            lambda: layers.TimeDistributed(layers.Conv1D(g.width(), 2, padding="same")),
        )()
    )


@step(3, ranks=(2,))
def sequence(g, v):
    def cell():
        return g.pick(layers.SimpleRNNCell, layers.GRUCell, layers.LSTMCell)(g.width())

    return unmasked(
        g.pick(
            lambda: layers.RNN(cell(), return_sequences=g.chance(0.5), go_backwards=g.chance(0.3)),
            lambda: layers.RNN([cell(), cell()], return_sequences=g.chance(0.5)),
            lambda: layers.TimeDistributed(layers.Dense(g.width())),
            lambda: layers.EinsumDense("abc,cd->abd", (v.shape[0], g.width()), bias_axes=g.pick(None, "d", "bd")),
            lambda: layers.Cropping1D((0, v.shape[0] // 2)),
            lambda: layers.UpSampling1D(2),
        )()
    )


@step(2, ranks=(2,))
def other_attention(g, v):
    causal = {"use_causal_mask": g.chance(0.3)}
    if g.chance(0.4):
        grouped = layers.GroupQueryAttention(2, 4, g.pick(1, 2), use_bias=g.chance(0.7))
        return lambda v: Value(grouped(v.plain(), v.plain(), **causal))
    layer = g.pick(lambda: layers.Attention(g.chance(0.5), g.pick("dot", "concat")), layers.AdditiveAttention)()
    return lambda v: Value(layer([v.plain(), v.plain()], **causal))


@step(3)
def elementwise(g, v):
    return unmasked(
        g.pick(
            lambda: layers.ELU(g.pick(1.0, 0.3)),
            lambda: layers.PReLU(),
            lambda: layers.RMSNormalization(epsilon=1e-2),
            lambda: layers.GroupNormalization(1, epsilon=1e-1),
            lambda: layers.ActivityRegularization(0.01, 0.02),
            lambda: layers.TernaryDense(g.width()),
        )()
    )


@step(1, ranks=(1,), grows=True)
def repeat_vector(g, v):
    return unmasked(layers.RepeatVector(g.pick(2, 3)))
