"""Ten steps of each reference model as Kerata builds it, narrowed and with dropout off, against its description."""

import keras
from harness import Case, case, labels, numbers, one_hot
from keras import layers

WIDTH = 6
ROWS = 39  # Nine batches of four, and one of three.


def logits_model(*stack):
    model = keras.Sequential(stack)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile("adam", loss, metrics=["sparse_categorical_accuracy"])
    return model


def against(name, model, y):
    x = numbers(*model.input_shape[1:], rows=ROWS, low=0)
    return Case(model, x, y, jitter=0.01, reference={"name": name, "max_width": WIDTH})


def hidden(**options):
    return layers.Dense(WIDTH, activation="relu", **options)


@case
def mlp():
    model = logits_model(keras.Input((28, 28)), layers.Flatten(), hidden(), layers.Dense(10))
    return against("mlp", model, labels(10, rows=ROWS))


@case
def wide_conv():
    convolution = layers.Conv2D(WIDTH, 3, padding="same", activation="relu")
    model = logits_model(keras.Input((28, 28, 1)), convolution, layers.Flatten(), hidden(), layers.Dense(10))
    return against("wide-conv", model, labels(10, rows=ROWS))


@case
def big_mlp():
    inputs = keras.Input((784,))
    features = layers.Dropout(0)(hidden()(layers.Dropout(0)(hidden()(inputs))))
    model = keras.Model(inputs, layers.Dense(10, activation="softmax")(features))
    model.compile("rmsprop", "categorical_crossentropy", metrics=["accuracy"])
    return against("big-mlp", model, one_hot(10, rows=ROWS))


@case
def convnet():
    convolutions = [layers.Conv2D(WIDTH, 3, activation="relu") for _ in range(2)]
    model = logits_model(
        keras.Input((28, 28, 1)), *convolutions, layers.Flatten(), hidden(), hidden(), layers.Dense(10)
    )
    return against("convnet", model, labels(10, rows=ROWS))


@case
def nonneg():
    constrained = [hidden(kernel_constraint=keras.constraints.NonNeg()) for _ in range(3)]
    model = keras.Sequential([keras.Input((57,)), layers.Dense(WIDTH), *constrained, layers.Dense(3)])
    model.compile("adam", "mean_squared_error")
    return against("nonneg", model, numbers(3, rows=ROWS))
