"""Models that leave a size open, for served_models.py. Each has another way for the sizes inside to follow from it."""

import keras
from harness import stack
from keras import layers as L
from keras import ops


def images(*layers):
    return lambda: stack((None, None, 3), *(make() for make in layers))


def sequences(*layers):
    return lambda: stack((None, 6), *(make() for make in layers))


def encoder():
    tokens, mask = keras.Input((None,), dtype="int32"), keras.Input((None,), dtype="int32")
    x = L.Embedding(9, 8)(tokens) + L.Embedding(64, 8)(ops.cumsum(ops.ones_like(tokens), axis=1))
    attended = L.MultiHeadAttention(2, 4)(x, x, attention_mask=ops.expand_dims(mask > 2, 1))
    return keras.Model([tokens, mask], L.Dense(8, "gelu")(L.LayerNormalization()(x + attended)))


def cross_attention():
    query, memory = keras.Input((None, 6)), keras.Input((None, 4))
    return keras.Model([query, memory], L.MultiHeadAttention(2, 4)(query, memory))


def joined_sequences():
    first, second = keras.Input((None, 6)), keras.Input((None, 6))
    return keras.Model([first, second], L.Dense(3)(L.Concatenate(axis=1)([first, second[:, 1::2]])))


def causal():
    x = keras.Input((None, 6))
    return keras.Model(x, L.RMSNormalization()(L.GroupQueryAttention(4, 4, 2)(x, x, use_causal_mask=True)))


MODELS = {
    "strided": images(
        lambda: L.Rescaling(0.5),
        lambda: L.Conv2D(8, 3, 2, "same"),
        L.BatchNormalization,
        lambda: L.MaxPooling2D(3, 2, "same"),
        lambda: L.SeparableConv2D(8, 4, 3, "same", activation="relu6"),
        L.GlobalAveragePooling2D,
        lambda: L.Dense(4, "softmax"),
    ),
    "averaged": images(lambda: L.ZeroPadding2D(((0, 1), (2, 1))), lambda: L.AveragePooling2D(3, 2, "same")),
    "enlarged": images(lambda: L.Conv2DTranspose(6, 3, 2, "same"), lambda: L.Cropping2D(1), L.UpSampling2D),
    "smoothly_enlarged": images(lambda: L.UpSampling2D(interpolation="bilinear")),
    "group_normalized": images(lambda: L.Conv2D(8, 1), lambda: L.GroupNormalization(2), lambda: L.Reshape((-1, 8))),
    "recurrent": sequences(lambda: L.Bidirectional(L.LSTM(5, return_sequences=True)), lambda: L.GRU(4)),
    "scanned": sequences(L.Masking, lambda: L.SimpleRNN(5, "relu", return_sequences=True, go_backwards=True)),
    "causal_convolution": sequences(lambda: L.Conv1D(8, 3, padding="causal", dilation_rate=2), L.GlobalMaxPooling1D),
    "encoder": encoder,
    "cross_attention": cross_attention,
    "joined_sequences": joined_sequences,
    "causal": causal,
}
