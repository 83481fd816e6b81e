"""Keras programs that run unchanged on any backend. `python programs.py FOLDER NAME...` writes what each finds."""

import sys
from pathlib import Path

import keras
import numpy as np
from keras import layers, ops

PROGRAMS = {}


def program(function):
    PROGRAMS[function.__name__] = function
    return function


def floats(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def ids(count, *shape):
    return np.random.default_rng([count, *shape]).integers(0, count, shape)


def trained(model, *data, predict, **options):
    """The backends draw other initial weights, so these are set."""
    for number, weight in enumerate(model.trainable_weights):
        weight.assign(0.3 * floats(*weight.shape, seed=number))
    before = np.concatenate([weight.ravel() for weight in model.get_weights()])
    history = model.fit(*data, **{"epochs": 2, "verbose": 0} | options).history
    change = np.concatenate([weight.ravel() for weight in model.get_weights()]) - before
    outputs = keras.tree.flatten(model.predict(predict, verbose=0))
    return {"change": change, **history, **{f"output {place}": output for place, output in enumerate(outputs)}}


def stack(shape, *parts, dtype=None):
    return keras.Sequential([keras.Input(shape, dtype=dtype), *parts])


@program
def shuffled_table():
    """Large enough to stay on the device, with a short last batch."""
    model = stack(
        (300,), layers.Dense(8, "relu", kernel_regularizer="l2"), layers.BatchNormalization(), layers.Dense(3)
    )
    model.compile("sgd", keras.losses.SparseCategoricalCrossentropy(from_logits=True), weighted_metrics=["accuracy"])
    x, halve = floats(500, 300).astype("float64"), keras.callbacks.LearningRateScheduler(lambda _, rate: rate / 2)
    options = {"validation_split": 0.2, "class_weight": {0: 2.0, 2: 0.5}, "callbacks": [halve], "batch_size": 64}
    return trained(model, x, ids(3, 500), predict=x[:36], **options)


@program
def epochs_that_split_a_pass():
    model = stack((4,), layers.Dense(2, kernel_constraint="non_neg"))
    model.compile(keras.optimizers.Adam(0.01, use_ema=True, ema_momentum=0.5), "mae", steps_per_execution=2)
    return trained(model, floats(80, 4), floats(80, 2), predict=floats(4, 4), batch_size=8, steps_per_epoch=3, epochs=5)


@program
def named_inputs_and_outputs():
    inputs = {"a": keras.Input((3,), name="a"), "b": keras.Input((2,), name="b")}
    hidden = layers.Lambda(lambda x: ops.tanh(x) * 2)(layers.Dense(5)(layers.concatenate(list(inputs.values()))))
    model = keras.Model(inputs, {"size": layers.Dense(1)(hidden), "kind": layers.Dense(1, "sigmoid")(hidden)})
    losses = {"size": "huber", "kind": "binary_crossentropy"}
    model.compile(keras.optimizers.SGD(0.1, 0.9), losses, {"size": 0.5, "kind": 2.0}, metrics={"kind": ["auc"]})
    x, y = {"a": floats(32, 3), "b": floats(32, 2)}, {"size": floats(32, 1), "kind": ids(2, 32, 1)}
    return trained(model, x, y, sample_weight=abs(floats(32)), predict=x, batch_size=16)


class Sentences(keras.utils.PyDataset):
    def __len__(self):
        return 5

    def __getitem__(self, index):
        return (ids(9, 4, 3 + index % 2) + index) % 9, floats(4, 1, seed=index)


@program
def masked_sentences_of_two_lengths():
    model = stack((None,), layers.Embedding(9, 4, mask_zero=True), layers.LSTM(3), layers.Dense(1), dtype="int32")
    model.compile(keras.optimizers.SGD(0.1, global_clipnorm=0.5), "mse")
    return trained(model, Sentences(), predict=ids(9, 4, 3))


class Autoencoder(keras.Model):
    def __init__(self):
        super().__init__()
        self.encoder, self.decoder = layers.Dense(2, activity_regularizer="l1"), layers.Dense(5)
        self.error = keras.metrics.Mean("error")

    def call(self, x):
        code = self.encoder(x)
        self.add_loss(0.1 * ops.mean(ops.square(code)))
        return self.decoder(code)

    def compute_loss(self, x, y, y_pred, sample_weight=None, training=True):
        error = ops.mean(ops.square(x - y_pred))
        self.error.update_state(error)
        return error + sum(self.losses)


@program
def own_loss_from_a_generator():
    model = Autoencoder()
    model(floats(1, 5))
    model.compile(keras.optimizers.SGD(0.1, gradient_accumulation_steps=2))
    batches = ((floats(6, 5, seed=number),) for number in range(100))
    return trained(model, batches, predict=floats(6, 5), steps_per_epoch=5, shuffle=False)


@program
def convnet():
    convolution = layers.Conv2D(4, 3, padding="same", activation="relu")
    parts = convolution, layers.MaxPooling2D(), layers.SeparableConv2D(3, 2), layers.GlobalAveragePooling2D()
    model = stack((8, 8, 2), *parts, layers.Softmax())
    model.compile("sgd", "categorical_crossentropy", metrics=[keras.metrics.F1Score("macro")])
    x, y = floats(24, 8, 8, 2), np.eye(3)[ids(3, 24)]
    return trained(model, x, y, predict=x[:8], batch_size=8, shuffle="batch")


@program
def transformer_with_a_frozen_embedding():
    words = keras.Input((6,), dtype="int32")
    embedding = layers.Embedding(11, 8, trainable=False, weights=[floats(11, 8)])
    x = embedding(words)
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 4)(x, x, use_causal_mask=True))
    model = keras.Model(words, layers.Dense(11)(layers.Dense(8, "gelu")(x)))
    optimizer = keras.optimizers.SGD(keras.optimizers.schedules.CosineDecay(0.1, 6), weight_decay=0.1)
    model.compile(optimizer, keras.losses.SparseCategoricalCrossentropy(from_logits=True, ignore_class=0))
    tokens = ids(11, 12, 7)
    return trained(model, tokens[:, :-1], tokens[:, 1:], predict=tokens[:4, 1:], batch_size=4)


@program
def gru_by_batches():
    model = stack((3, 2), layers.GRU(3))
    model.compile("sgd", "mse", metrics=["mae"])
    found = trained(model, floats(6, 3, 2), floats(6, 3), predict=floats(2, 3, 2), batch_size=2, shuffle=False)
    batch = floats(2, 3, 2), floats(2, 3)
    logs = model.train_on_batch(*batch) + model.test_on_batch(*batch)
    return found | {"logs": logs, "prediction": model.predict_on_batch(batch[0])}


def regression(data, **options):
    model = stack((4,), layers.Dense(5, "tanh"), layers.Dense(1))
    model.compile(keras.optimizers.SGD(0.1), "mse")
    return trained(model, data, **{"predict": data, "shuffle": False, "validation_data": data} | options)


@program
def pandas_frames():
    import pandas as pd

    x = pd.DataFrame(floats(40, 4).astype("float64"))
    return regression(x, y=pd.Series(floats(40)), validation_data=None, shuffle=True, batch_size=8)


@program
def tf_data_of_unknown_length():
    import tensorflow as tf

    tf.random.set_seed(0)  # The order depends on this too, which other tests set.
    rows = tf.data.Dataset.from_tensor_slices((floats(40, 4), floats(40, 1))).filter(lambda x, _: x[0] > -1)
    return regression(rows.shuffle(40, seed=1).batch(8), validation_data=rows.batch(8), predict=rows.batch(8))


@program
def torch_loader():
    import torch

    torch.manual_seed(0)
    rows = torch.utils.data.TensorDataset(torch.tensor(floats(40, 4)), torch.tensor(floats(40, 1)))
    return regression(torch.utils.data.DataLoader(rows, batch_size=8, shuffle=True))


@program
def grain_dataset():
    import grain

    rows = list(zip(floats(40, 4), floats(40, 1), strict=True))
    return regression(grain.MapDataset.source(rows).shuffle(seed=1).batch(8))


if __name__ == "__main__":
    for name in sys.argv[2:]:
        np.savez(Path(sys.argv[1]) / name, **PROGRAMS[name]())
