"""Every model of the benchmark, in Keras. pytorch_models.py has the same ones."""

from collections.abc import Callable
from typing import Any

import keras
from keras import layers

from task import VOCABULARY


def chain(x: Any, *stack: Any) -> Any:
    for layer in stack:
        x = layer(x)
    return x


def mlp(x: Any) -> Any:
    return chain(x, layers.Flatten(), layers.Dense(512, "relu"), layers.Dense(10))


def wide_conv(x: Any) -> Any:
    return mlp(layers.Conv2D(256, 3, padding="same", activation="relu")(x))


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


def tanh_mlp(x: Any) -> Any:
    return chain(x, layers.Dense(4096, "tanh"), layers.Dense(4096, "tanh"), layers.Dense(10, "softmax"))


def small_conv(x: Any) -> Any:
    for filters in (32, 64):
        x = chain(x, layers.Conv2D(filters, 3, activation="relu"), layers.MaxPooling2D())
    return chain(x, layers.Flatten(), layers.Dense(10))


def normalized_conv(x: Any, filters: int, size: int = 3, stride: int = 1) -> Any:
    return chain(x, layers.Conv2D(filters, size, stride, "same", use_bias=False), layers.BatchNormalization())


def resnet_20(x: Any) -> Any:
    x = layers.ReLU()(normalized_conv(x, 16))
    for filters in (16, 16, 16, 32, 32, 32, 64, 64, 64):
        stride = filters // x.shape[-1]
        change = normalized_conv(layers.ReLU()(normalized_conv(x, filters, stride=stride)), filters)
        shortcut = x if stride == 1 else normalized_conv(x, filters, 1, stride)
        x = layers.ReLU()(layers.Add()([shortcut, change]))
    return chain(x, layers.GlobalAveragePooling2D(), layers.Dense(10))


def pooled_conv(x: Any) -> Any:
    for filters in (32, 64):
        for _ in range(2):
            x = layers.ReLU()(normalized_conv(x, filters))
        x = layers.MaxPooling2D()(x)
    x = layers.ReLU()(normalized_conv(x, 128, stride=2))
    return chain(x, layers.Flatten(), layers.Dense(128, "relu"), layers.Dense(10))


def strided_conv(x: Any) -> Any:
    x = chain(normalized_conv(x, 24, 5, 2), layers.ReLU(), layers.MaxPooling2D(3, 2))
    for filters, size, stride in ((48, 3, 1), (96, 3, 2), (96, 3, 1), (192, 1, 1)):
        x = layers.ReLU()(normalized_conv(x, filters, size, stride))
    return chain(x, layers.AveragePooling2D(2), layers.Flatten(), layers.Dense(10))


def transformer(x: Any) -> Any:
    x = layers.Embedding(VOCABULARY, 256)(x)
    for _ in range(2):
        x = layers.LayerNormalization()(layers.Add()([x, layers.MultiHeadAttention(4, 64)(x, x)]))
        x = layers.LayerNormalization()(layers.Add()([x, chain(x, layers.Dense(1024, "relu"), layers.Dense(256))]))
    return chain(x, layers.GlobalAveragePooling1D(), layers.Dense(10))


def lstm(x: Any) -> Any:
    return chain(x, layers.LSTM(256), layers.Dense(10))


# The shape of a sample, and the layers.
MODELS: dict[str, tuple[tuple[int, ...], Callable[[Any], Any]]] = {
    "mlp": ((28, 28), mlp),
    "wide-conv": ((28, 28, 1), wide_conv),
    "big-mlp": ((784,), big_mlp),
    "convnet": ((28, 28, 1), convnet),
    "nonneg": ((57,), nonneg),
    "tanh-mlp": ((784,), tanh_mlp),
    "small-conv": ((28, 28, 1), small_conv),
    "resnet-20": ((32, 32, 3), resnet_20),
    "pooled-conv": ((32, 32, 3), pooled_conv),
    "strided-conv": ((64, 64, 3), strided_conv),
    "transformer": ((128,), transformer),
    "lstm": ((100, 64), lstm),
}
ONE_HOT_MODELS = ("big-mlp", "tanh-mlp")


def training_options(name: str) -> dict[str, Any]:
    if name == "nonneg":
        return {"optimizer": "adam", "loss": "mean_squared_error"}
    if name in ONE_HOT_MODELS:
        return {"optimizer": "rmsprop", "loss": "categorical_crossentropy", "metrics": ["accuracy"]}
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    return {"optimizer": "adam", "loss": loss, "metrics": ["sparse_categorical_accuracy"]}


def make_model(name: str, dtype: str, **compile_options: Any) -> Any:
    """Returns the model, compiled. It scales 8-bit images in the step, which is leaner than scaling all beforehand."""
    shape, body = MODELS[name]
    inputs = keras.Input(shape, dtype=dtype)
    model = keras.Model(inputs, body(layers.Rescaling(1 / 255)(inputs) if dtype == "uint8" else inputs))
    model.compile(**training_options(name), **compile_options)
    return model
