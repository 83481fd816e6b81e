"""Shows that the comparison can fail: each case gives Keras a slightly different model from the one Kerata gets."""

import keras
from harness import Case, case, numbers, stack
from keras import layers


def small():
    return stack((5,), layers.Dense(4, "tanh"), layers.Dense(2))


@case
def one_bias():
    def change(model):
        model.layers[1].bias.assign(model.layers[1].bias.numpy() + 1e-3)

    return Case(small(), sabotage=(change, "predictions"))


@case
def learning_rate():
    def change(model):
        model.optimizer.learning_rate = 0.0502

    return Case(small(), sabotage=(change, "weights"))


@case
def one_small_weight():
    """Large inputs move the kernel a few thousand times as far as the bias, which one norm of both would not miss."""

    def change(model):
        bias = model.layers[0].bias
        start = bias.numpy()
        bias.constraint = lambda _: start

    model = stack((5,), layers.Dense(2, name="only"), optimizer=keras.optimizers.SGD(1e-9))
    return Case(model, numbers(5) * 1e4, jitter=0, sabotage=(change, "weights of only/1:bias"))


@case
def loss():
    def change(model):
        model.compile(keras.optimizers.SGD(0.05), "mse", loss_weights=[1.001])

    return Case(small(), sabotage=(change, "history"))


@case
def optimizer_state():
    def change(model):
        model.optimizer.variables[2].assign(model.optimizer.variables[2].numpy() * 0)

    model = stack((5,), layers.Dense(2), optimizer=keras.optimizers.Adam(0.01))
    return Case(model, relay=True, sabotage=(change, "relay"))
