"""Every model of the benchmark, in Keras. pytorch_models.py has the same ones."""

from collections.abc import Callable
from typing import Any, NamedTuple

import keras
from keras import layers

from task import ITEMS, TOKENS, WORDS

PADDED_RELU = {"padding": "same", "activation": "relu"}


def chain(x: Any, *stack: Any) -> Any:
    for layer in stack:
        x = layer(x)
    return x


def autoencoder(x: Any) -> Any:
    for _ in range(2):
        x = chain(x, layers.Conv2D(32, 3, **PADDED_RELU), layers.MaxPooling2D())
    for _ in range(2):
        x = layers.Conv2DTranspose(32, 3, strides=2, **PADDED_RELU)(x)
    return layers.Conv2D(1, 3, padding="same")(x)


def bilstm_text(x: Any) -> Any:
    x = layers.Embedding(WORDS, 128)(x)
    for whole_sequence in (True, False):
        x = layers.Bidirectional(layers.LSTM(64, return_sequences=whole_sequence))(x)
    return layers.Dense(2)(x)


def conv1d_text(x: Any) -> Any:
    x = chain(x, layers.Embedding(WORDS, 128), layers.Dropout(0.5))
    for _ in range(2):
        x = layers.Conv1D(128, 7, strides=3, activation="relu")(x)
    return chain(x, layers.GlobalMaxPooling1D(), layers.Dense(128, "relu"), layers.Dense(2))


def gpt(x: Any) -> Any:
    x = layers.Embedding(TOKENS, 256)(x)
    for _ in range(4):
        normalized = layers.LayerNormalization()(x)
        x += layers.MultiHeadAttention(num_heads=4, key_dim=64)(normalized, normalized, use_causal_mask=True)
        x += chain(x, layers.LayerNormalization(), layers.Dense(1024, "gelu"), layers.Dense(256))
    return chain(x, layers.LayerNormalization(), layers.Dense(TOKENS))


def gru_forecast(x: Any) -> Any:
    return chain(x, layers.GRU(32), layers.Dense(1))


def application(make: Callable[..., Any]) -> Callable[[Any], Any]:
    return lambda x: make(input_tensor=x, weights=None, classes=10, classifier_activation=None).output


def recommender(x: Any) -> Any:
    return chain(x, layers.Embedding(ITEMS, 64), layers.Flatten(), layers.Dense(128, "relu"), layers.Dense(1))


def tabular(x: Any) -> Any:
    for units in (256, 128, 64):
        x = chain(x, layers.Dense(units, "relu"), layers.BatchNormalization(), layers.Dropout(0.3))
    return layers.Dense(2)(x)


def u_net(x: Any) -> Any:
    def convolved(x: Any, filters: int) -> Any:
        return chain(x, *(layers.Conv2D(filters, 3, **PADDED_RELU) for _ in range(2)))

    def level(x: Any, filters: int) -> Any:
        x = convolved(x, filters)
        if filters == 128:
            return x
        coarse = level(layers.MaxPooling2D()(x), 2 * filters)
        return convolved(layers.Concatenate()([layers.Conv2DTranspose(filters, 2, strides=2)(coarse), x]), filters)

    return layers.Conv2D(3, 1)(level(x, 16))


def xception_small(x: Any) -> Any:
    x = chain(x, layers.Conv2D(32, 3, strides=2, padding="same"), layers.BatchNormalization(), layers.ReLU())
    for filters in (64, 128, 256):
        shortcut = layers.Conv2D(filters, 1, strides=2)(x)
        for _ in range(2):
            x = chain(x, layers.ReLU(), layers.SeparableConv2D(filters, 3, padding="same"), layers.BatchNormalization())
        x = layers.MaxPooling2D(3, strides=2, padding="same")(x) + shortcut
    return chain(x, layers.GlobalAveragePooling2D(), layers.Dense(10))


def mlp(x: Any) -> Any:
    return chain(x, layers.Flatten(), layers.Dense(512, "relu"), layers.Dense(10))


def wide_conv(x: Any) -> Any:
    return mlp(layers.Conv2D(256, 3, **PADDED_RELU)(x))


def big_mlp(x: Any) -> Any:
    for _ in range(2):
        x = chain(x, layers.Dense(4096, "relu"), layers.Dropout(0.2))
    return layers.Dense(10, "softmax")(x)


def convnet(x: Any) -> Any:
    x = chain(x, *(layers.Conv2D(256, 3, activation="relu") for _ in range(2)), layers.Flatten())
    return chain(x, layers.Dense(256, "relu"), layers.Dense(128, "relu"), layers.Dense(10))


def nonneg(x: Any) -> Any:
    hidden = (layers.Dense(units, "relu", kernel_constraint="non_neg") for units in (60, 100, 50))
    return chain(x, layers.Dense(57), *hidden, layers.Dense(3))


class Definition(NamedTuple):
    body: Callable[[Any], Any]
    shape: tuple[int, ...]  # Of a sample.
    dtype: str = "float32"  # MNIST's bytes are scaled in the step, and only its models report an accuracy.
    loss: str | None = None  # By default the cross-entropy of logits and integer labels.
    optimizer: str = "adam"


MODELS = {
    "autoencoder": Definition(autoencoder, (28, 28, 1), loss="mse"),
    "bilstm-text": Definition(bilstm_text, (200,), "int32"),
    "conv1d-text": Definition(conv1d_text, (500,), "int32"),
    "gpt-small": Definition(gpt, (256,), "int32"),
    "gru-forecast": Definition(gru_forecast, (120, 14), loss="mse"),
    "mobilenet-v2": Definition(application(keras.applications.MobileNetV2), (96, 96, 3)),
    "recommender": Definition(recommender, (8,), "int32", "mse"),
    "resnet-50": Definition(application(keras.applications.ResNet50), (64, 64, 3)),
    "tabular": Definition(tabular, (40,)),
    "u-net": Definition(u_net, (96, 96, 3)),
    "xception-small": Definition(xception_small, (96, 96, 3)),
    "gpt-2048": Definition(gpt, (2048,), "int32"),
    "mlp": Definition(mlp, (28, 28), "uint8"),
    "big-mlp": Definition(big_mlp, (784,), "uint8", "categorical_crossentropy", "rmsprop"),
    "nonneg": Definition(nonneg, (57,), loss="mse"),
    "convnet": Definition(convnet, (28, 28, 1), "uint8"),
    "wide-conv": Definition(wide_conv, (28, 28, 1), "uint8"),
}


def make_model(name: str, **compile_options: Any) -> Any:
    body, shape, dtype, loss, optimizer = MODELS[name]
    is_mnist = dtype == "uint8"
    inputs = keras.Input(shape, dtype=dtype)
    model = keras.Model(inputs, body(layers.Rescaling(1 / 255)(inputs) if is_mnist else inputs))
    loss = loss or keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(optimizer, loss, metrics=["accuracy"] if is_mnist else None, **compile_options)
    return model
