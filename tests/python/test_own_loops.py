import subprocess
import sys

import keras
import numpy as np
import pytest
from keras import layers, ops

import keras_kerata

X = np.random.default_rng(0).normal(size=(4, 8, 3)).astype("float32")


@pytest.mark.parametrize("optimizer_class", [keras.optimizers.Adam, keras.optimizers.ScheduleFreeAdamW])
def test_a_compiled_loop_trains_as_a_plain_one_and_is_traced_once(optimizer_class):
    def train(compile):
        keras.utils.set_random_seed(1)
        model = keras.Sequential([layers.Dense(5), layers.Dropout(0.5), layers.BatchNormalization()])
        model.build((None, 3))
        optimizer, calls = optimizer_class(0.1), []

        @compile
        def step(batch):
            calls.append(1)
            loss, gradients = keras_kerata.value_and_grad(
                lambda: ops.mean(ops.tanh(model(batch["x"], training=True)) ** 3), model.trainable_weights[::2]
            )
            optimizer.apply(gradients, model.trainable_weights[::2])
            return {"loss": loss}

        return [float(step({"x": x})["loss"]) for x in X], model.get_weights(), len(calls)

    losses, weights, traces = train(keras_kerata.function)
    plain_losses, plain_weights, _ = train(lambda step: step)
    assert traces == 1
    np.testing.assert_allclose(losses, plain_losses, atol=1e-5)
    for found, expected in zip(weights, plain_weights, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_another_number_variable_or_mask_is_another_program():
    @keras_kerata.function
    def scaled(x, by, variable):
        return layers.GlobalAveragePooling1D()(x) * by * variable

    one, two, x = keras.Variable(1.0), keras.Variable(2.0), np.array([[[4.0], [0.0]]])
    found = [scaled(x, 1, one), scaled(x, 3, one), scaled(x, by=3, variable=two), scaled(layers.Masking()(x), 1, one)]
    assert [each.item() for each in found] == [2, 6, 12, 4]


def run(*arguments):
    return subprocess.run([sys.executable, "-m", "keras_kerata", *arguments], capture_output=True, text=True)


def test_the_launcher_runs_a_program_that_asks_for_another_backend(tmp_path):
    (tmp_path / "neighbour.py").write_text("CODE = 7")
    (tmp_path / "train.py").write_text(
        "import os, sys\n"
        "os.environ['KERAS_BACKEND'] = 'jax'\n"
        "import keras, neighbour\n"
        "print(keras.backend.backend(), __name__, sys.argv[1:])\n"
        "sys.exit(neighbour.CODE)\n"
    )
    done = run("--threads", "1", tmp_path / "train.py", "--device", "mine")
    assert (done.returncode, done.stdout) == (7, "kerata __main__ ['--device', 'mine']\n"), done.stderr


def test_the_launcher_names_a_missing_program():
    done = run("nowhere.py")
    assert (done.returncode, "there is no file 'nowhere.py'" in done.stderr) == (2, True)


def test_a_function_takes_any_array_by_its_values():
    class Foreign:
        values = np.ones(3, "float32")

        def __array__(self, dtype=None, copy=None):
            return self.values

    total, given = keras_kerata.function(ops.sum), Foreign()
    assert total(given) == 3
    given.values = np.full(3, 2, "float32")
    assert total(given) == 6


def test_a_function_notices_frozen_layers_and_keeps_a_program_for_each_state():
    layer, traces = layers.Dense(1), []
    layer.build((None, 3))

    @keras_kerata.function
    def count():
        traces.append(1)
        return ops.array(len(layer.trainable_weights))

    for trainable in True, False, True, False:
        layer.trainable = trainable
        assert count() == 2 * trainable
    assert len(traces) == 2


def test_a_forward_pass_outside_the_differentiated_function_is_an_error():
    layer = layers.Dense(1)
    y = layer(X[0])
    with pytest.raises(ValueError, match="reads none of the variables"):
        keras_kerata.value_and_grad(lambda: ops.sum(y), layer.trainable_weights)
