"""Every layer with its main options. Variants are the outputs of one case, since Keras is slow to compile each."""

import keras
import numpy as np
from branching import IMAGE, SEQUENCE, VECTOR, branches, masked_branches, model_of, padded_words, trained
from harness import Case, add, case, labels, numbers, slow_case, stack
from keras import constraints, layers, ops, regularizers


def penalties(*weights):
    """A different regularizer and constraint on each weight, so that a mix-up shows."""
    options = {}
    for index, name in enumerate(weights, 1):
        options[f"{name}_regularizer"] = regularizers.L2(0.05 * index)
        options[f"{name}_constraint"] = constraints.MaxNorm(0.3 * index)
    return options


@case
def dense():
    return branches(
        SEQUENCE,
        layers.Dense(3, "relu", use_bias=False),
        layers.Dense(3, activity_regularizer=regularizers.L1(0.01), **penalties("kernel", "bias")),
        layers.Identity(),
    )


@case
def conv1d():
    return branches(
        (9, 4),
        layers.Conv1D(3, 2, strides=2, activation="relu"),
        layers.Conv1D(3, 4, strides=3, padding="same", use_bias=False),
        layers.Conv1D(2, 3, padding="causal", dilation_rate=2, groups=2),
        layers.Conv1D(2, 3, padding="causal", strides=2),
    )


@case
def conv2d():
    return branches(
        IMAGE,
        layers.Conv2D(3, 3, activation="relu", **penalties("kernel", "bias")),
        layers.Conv2D(3, (4, 2), strides=(2, 3), padding="same"),
        layers.Conv2D(3, 2, dilation_rate=(3, 2), padding="same", use_bias=False),
        layers.Conv2D(6, 3, strides=2, groups=2),
    )


@case
def depthwise_and_separable():
    return branches(
        IMAGE,
        layers.DepthwiseConv2D(3, strides=2, padding="same", **penalties("depthwise", "bias")),
        layers.DepthwiseConv2D((2, 3), depth_multiplier=3, dilation_rate=2, use_bias=False),
        layers.SeparableConv2D(3, 3, depth_multiplier=2, activation="tanh", **penalties("depthwise", "pointwise")),
        layers.SeparableConv2D(2, 2, strides=2, padding="same", use_bias=False),
    )


def transposed(padding):
    variants = [
        {"kernel_size": (3, 4), "strides": 2},
        {"kernel_size": (1, 2), "strides": 3},
        {"kernel_size": (5, 2), "strides": (3, 1), "activation": "tanh"},
        {"kernel_size": (3, 4), "strides": 3, "output_padding": (2, 0)},
        {"kernel_size": (1, 2), "strides": 2, "output_padding": 1},
        {"kernel_size": (2, 3), "dilation_rate": (3, 2), "use_bias": False},
    ]
    return branches((4, 3, 2), *(layers.Conv2DTranspose(3, padding=padding, **options) for options in variants))


for padding in "valid", "same":
    add(f"conv2d_transpose_{padding}", lambda padding=padding: transposed(padding))


@case
def pooling1d():
    return branches(
        (7, 3),
        layers.MaxPooling1D(),
        layers.MaxPooling1D(4, 2, "same"),
        layers.AveragePooling1D(3),
        layers.AveragePooling1D(4, 1, "same"),
        layers.GlobalMaxPooling1D(),
        layers.GlobalAveragePooling1D(keepdims=True),
    )


@case
def pooling2d():
    return branches(
        IMAGE,
        layers.MaxPooling2D(),
        layers.MaxPooling2D(3, (2, 1), "same"),
        layers.AveragePooling2D((2, 3)),
        layers.AveragePooling2D(3, 2, "same"),
        layers.GlobalMaxPooling2D(keepdims=True),
        layers.GlobalAveragePooling2D(),
    )


@case
def batch_normalization():
    return branches(
        IMAGE,
        layers.BatchNormalization(**penalties("gamma", "beta")),
        layers.BatchNormalization(axis=1, momentum=0.6, epsilon=0.1, center=False),
        layers.BatchNormalization(scale=False),
        layers.BatchNormalization(trainable=False),
        batch_size=5,
    )


@case
def layer_normalization():
    return branches(
        IMAGE,
        layers.LayerNormalization(**penalties("gamma", "beta")),
        layers.LayerNormalization(axis=(3, 1), epsilon=0.1),
        layers.LayerNormalization(axis=2, center=False),
        layers.LayerNormalization(scale=False),
    )


@case
def normalization_and_rescaling():
    adapted = [layers.Normalization(), layers.Normalization(axis=(1, 2), invert=True), layers.Normalization(axis=None)]
    for layer in adapted:
        layer.adapt(numbers(*SEQUENCE, low=-1, high=4))
    return branches(
        SEQUENCE,
        *adapted,
        layers.Normalization(mean=[1, 0, -1, 0.5], variance=[1, 2, 3, 4]),
        layers.Normalization(axis=1, mean=0.5, variance=2.0),
        layers.Rescaling(0.5, -1),
        layers.Rescaling([1.0, 0.5, -1.0, 2.0], np.arange(4) / 4),
        jitter=0,  # Keras keeps a copy of the adapted statistics, which a change of the weights would not reach.
    )


@case
def activations():
    return branches(
        SEQUENCE,
        layers.Activation("tanh"),
        layers.ReLU(),
        layers.ReLU(0.5),
        layers.ReLU(negative_slope=0.2),
        layers.ReLU(0.7, 0.1, 0.2),
        layers.LeakyReLU(),
        layers.Softmax(),
        layers.Softmax(1),
        layers.Softmax((1, 2)),
    )


@case
def reshaping():
    return branches(
        (3, 4, 2),
        layers.Flatten(),
        layers.Reshape((-1, 3)),
        layers.Permute((3, 1, 2)),
        layers.ZeroPadding2D(),
        layers.ZeroPadding2D(((1, 2), (0, 3))),
        layers.UpSampling2D((2, 3)),
        layers.UpSampling2D(interpolation="bilinear"),
        layers.UpSampling2D((3, 1), interpolation="bilinear"),
    )


@case
def merging():
    a, b, c = inputs = [keras.Input(SEQUENCE), keras.Input((5, 1)), keras.Input(VECTOR)]
    kinds = layers.Add, layers.Multiply, layers.Average, layers.Maximum, layers.Minimum
    outputs = [kind()([trained(a), trained(b), trained(c)]) for kind in kinds]
    outputs += [layers.Subtract()([trained(c), trained(a)]), layers.Concatenate()([trained(a), trained(b)])]
    return Case(model_of(inputs, [*outputs, layers.Concatenate(1)([trained(a), a])]))


@case
def embedding():
    return Case(stack((2, 3), layers.Embedding(6, 4, **penalties("embeddings")), dtype="int32"), labels(6, 2, 3))


@case
def masking():
    x = np.where(padded_words()[..., None] > 0, numbers(*SEQUENCE), -1).astype("float32")
    return Case(stack(SEQUENCE, layers.Masking(-1), layers.Dense(3), layers.SimpleRNN(2)), x)


@case
def masks_through_layers():
    return masked_branches(
        lambda embed: layers.BatchNormalization(momentum=0.5)(embed()),
        lambda embed: layers.GlobalAveragePooling1D()(layers.ReLU()(layers.LayerNormalization()(embed()))),
        lambda embed: layers.GlobalMaxPooling1D()(embed()),
        lambda embed: layers.Conv1D(2, 1)(embed()),
    )


@case
def masks_through_merges():
    kinds = layers.Add, layers.Multiply, layers.Maximum, layers.Concatenate, lambda: layers.Concatenate(1)
    both = [lambda embed, kind=kind: kind()([embed(0), embed(1)]) for kind in kinds]
    one = [lambda embed, kind=kind: kind()([embed(0), layers.Conv1D(4, 1)(embed(1))]) for kind in kinds]
    return masked_branches(*both, *one)


def recurrent(kind, **options):
    return branches(
        SEQUENCE,
        kind(3, **options, **penalties("kernel", "recurrent", "bias")),
        kind(3, "relu", use_bias=False, return_sequences=True, return_state=True, go_backwards=True, **options),
    )


add("simple_rnn", lambda: recurrent(layers.SimpleRNN))
add("lstm", lambda: recurrent(layers.LSTM))
add("gru", lambda: recurrent(layers.GRU))
add("gru_reset_before", lambda: recurrent(layers.GRU, reset_after=False, recurrent_activation="hard_sigmoid"))


@case
def masked_recurrence():
    return masked_branches(
        lambda embed: layers.LSTM(2, return_state=True)(embed()),
        lambda embed: layers.GRU(2, go_backwards=True)(embed()),
        # Flatten drops the mask, so that the loss counts what masked steps give.
        lambda embed: layers.Flatten()(layers.SimpleRNN(2, return_sequences=True, go_backwards=True)(embed())),
        lambda embed: layers.SimpleRNN(2, zero_output_for_mask=True)(embed()),
        lambda embed: layers.Flatten()(layers.Bidirectional(layers.SimpleRNN(2, return_sequences=True))(embed())),
    )


@case
def stacked_masked_recurrence():
    """Keras 3.16.0 loses a mask after a recurrent layer, so it is passed by hand."""
    words = keras.Input((5,), dtype="int32")
    steps = layers.GRU(2, return_sequences=True)(layers.Embedding(6, 4, mask_zero=True)(words))
    return Case(keras.Model(words, layers.SimpleRNN(2)(steps, mask=ops.not_equal(words, 0))), padded_words())


@case
def bidirectional():
    return branches(
        SEQUENCE,
        layers.Bidirectional(layers.LSTM(2, return_sequences=True)),
        *(layers.Bidirectional(layers.SimpleRNN(2), mode) for mode in ("sum", "mul", "ave")),
    )


@slow_case
def bidirectional_states():
    x, state = keras.Input(SEQUENCE), keras.Input((2,))
    lstm = layers.Bidirectional(layers.LSTM(2, return_sequences=True, return_state=True), None)
    mixed = layers.Bidirectional(layers.GRU(2), backward_layer=layers.SimpleRNN(3, go_backwards=True))
    return Case(model_of([x, state], [lstm(x, initial_state=[trained(state) for _ in range(4)]), mixed(x)]))


@case
def attention():
    query, value, key, pairs = inputs = [
        keras.Input(SEQUENCE),
        keras.Input((6, 3)),
        keras.Input((6, 2)),
        keras.Input((5, 6), dtype="bool"),
    ]
    attention = layers.MultiHeadAttention
    output, scores = attention(2, 2, 3)(
        query, value[:, 1:], attention_mask=pairs[..., 1:], return_attention_scores=True
    )
    outputs = [
        attention(2, 3, **penalties("kernel", "bias"))(trained(query), trained(value)),
        attention(3, 2, use_bias=False, output_shape=(2, 3))(query, value, trained(key), attention_mask=pairs),
        output,
        scores * 1,  # Keras leaves a mask on them that its own losses cannot use.
        attention(2, 2, sliding_window=2, use_gate=True)(query, query, use_causal_mask=True),
    ]
    return Case(model_of(inputs, outputs), [numbers(5, 4), numbers(6, 3), numbers(6, 2), labels(2, 5, 6) > 0])


@case
def attention_over_images():
    def over(axes):
        return lambda x: layers.MultiHeadAttention(2, 2, attention_axes=axes)(x, x)

    return branches((3, 4, 2), over(None), over(1), over(2))


@case
def masked_attention():
    return masked_branches(
        lambda embed: layers.MultiHeadAttention(2, 2)(embed(0), embed(1)),
        lambda embed: layers.MultiHeadAttention(2, 2)(embed(), embed(), use_causal_mask=True),
        lambda embed: layers.MultiHeadAttention(2, 2)(embed(0), embed(1), return_attention_scores=True)[0],
    )


@case
def noise_turned_off():
    flat = layers.Reshape((42, 4))
    return branches(
        IMAGE,
        layers.Dropout(0, noise_shape=(None, 1, 6, 4), seed=3),
        layers.SpatialDropout2D(0),
        lambda x: layers.SpatialDropout1D(0)(flat(x)),
        layers.GaussianNoise(0),
    )


@case
def flip():
    """The images are their own mirror images, so that the draws do not matter."""
    images = numbers(*IMAGE)
    return branches(IMAGE, layers.RandomFlip("horizontal"), x=images + images[:, :, ::-1])


def warps(**options):
    """A range of one number leaves nothing to chance. No pixel's source lies halfway between two others."""
    return branches(
        (7, 6, 2),
        layers.RandomTranslation((0.33, 0.33), (-0.9, -0.9), **options),
        layers.RandomRotation((0.13, 0.13), **options),
        layers.RandomZoom((0.9, 0.9), **options),
        layers.RandomZoom((-0.3, -0.3), (0.45, 0.45), **options),
        batch_size=6,
    )


for fill in "reflect", "wrap", "nearest", "constant":
    for interpolation in "bilinear", "nearest":
        add(
            f"warps_{fill}_{interpolation}",
            lambda fill=fill, how=interpolation: warps(fill_mode=fill, interpolation=how, fill_value=0.5),
            slow=(fill, interpolation) != ("reflect", "bilinear"),
        )


@case
def arithmetic_operations():
    return branches(
        SEQUENCE,
        lambda x: (2 - x) * -x / 3 + x**2,
        lambda x: x * np.arange(4, dtype="float32"),
        lambda x: ops.log(ops.sqrt(ops.abs(x) + 1)) + ops.exp(ops.tanh(x)) + ops.square(ops.sigmoid(x)),
        lambda x: ops.maximum(ops.relu(x), 0.2) + ops.minimum(x, 0.1) + ops.stop_gradient(x),
        lambda x: ops.softmax(ops.matmul(x, ops.transpose(x, (0, 2, 1))), axis=1),
        lambda x: ops.sum(x, 1) + ops.mean(x, -2) + ops.max(x, 1) + ops.squeeze(ops.min(x, 1, keepdims=True), 1),
    )


@case
def logical_and_shape_operations():
    def number(truth):
        return ops.cast(truth, "float32")

    return branches(
        SEQUENCE,
        lambda x: ops.where(ops.logical_and(x > -0.5, ops.logical_not(x >= 0.5)), x, ops.ones_like(x)),
        lambda x: x * number(ops.any(ops.logical_or(x < -0.9, ops.equal(x, 0)), axis=-1, keepdims=True)),
        lambda x: x * number(ops.expand_dims(ops.all(ops.not_equal(x <= 0.8, ops.zeros_like(x)), axis=1), 1)),
        lambda x: ops.stack([x[:, -1], x[:, 0, :]], axis=-1),
        lambda x: ops.concatenate([x[..., ::2], x[:, :, 1:-1]], axis=1)[:, None],
        lambda x: ops.reshape(x, (-1, 2, 10)),
    )
