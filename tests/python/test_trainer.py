import signal
import threading

import keras
import numpy as np
import pytest
from keras import layers, ops
from keras.callbacks import LambdaCallback
from programs import floats, ids

import keras_kerata
from keras_kerata.src.trainer import function


class Counting(keras.Sequential):
    traces = 0

    def train_step(self, data):
        self.traces += 1
        return super().train_step(data)


def regressor(*middle, width=4, optimizer="adam", **options):
    keras.utils.set_random_seed(0)
    model = Counting([keras.Input((width,)), layers.Dense(6, "tanh"), *middle, layers.Dense(1)])
    model.compile(optimizer, "mse", **options)
    return model


def expect_same_weights(model, other):
    for own, theirs in zip(model.get_weights(), other.get_weights(), strict=True):
        np.testing.assert_array_equal(own, theirs)


def batches(x, y, size):
    return ((x[first : first + size], y[first : first + size]) for first in range(0, len(x), size))


@pytest.mark.parametrize("source", ["table", "few rows", "stream"])
def test_grouping_changes_no_bit(source):
    rows = 100 if source == "few rows" else 1003
    x, y = floats(rows, 100), floats(rows, 1)
    models = []
    for stride, callbacks in [(1, []), (1, [LambdaCallback(on_train_batch_end=lambda batch, logs: None)]), (7, [])]:
        models.append(regressor(layers.Dropout(0.5, seed=1), width=100, steps_per_execution=stride))
        data = {"x": batches(x, y, 8), "shuffle": False} if source == "stream" else {"x": x, "y": y, "batch_size": 8}
        models[-1].fit(**data, verbose=0, callbacks=callbacks)
        assert int(models[-1].optimizer.iterations.numpy()) == -(-rows // 8)
        assert models[-1].traces == 2
    for model in models[1:]:
        expect_same_weights(model, models[0])
        assert model.history.history == models[0].history.history


def test_steps_are_grouped_unless_a_callback_could_tell(monkeypatch, tmp_path):
    calls, run = [], function.StepFunction.run
    monkeypatch.setattr(function, "SECONDS_A_CALL", 1000)
    monkeypatch.setattr(function.StepFunction, "run", lambda self, w: calls.append(w.steps) or run(self, w))
    model, data = regressor(), (floats(63, 4), floats(63, 1))
    model.fit(*data, batch_size=1, callbacks=[keras.callbacks.ModelCheckpoint(tmp_path / "model.keras")])
    assert calls == [1, 2, 4, 8, 16, 32]
    calls.clear()
    model.fit(*data, batch_size=1, callbacks=[keras.callbacks.TerminateOnNaN()], verbose=0)
    assert calls == [1] * 63


def test_a_stream_may_fill_its_arrays_again_and_is_read_no_further_than_asked():
    x, y = floats(80, 4), floats(80, 1)

    def refilled():
        batch = np.empty((4, 4), "float32"), np.empty((4, 1), "float32")
        for batch[0][:], batch[1][:] in batches(x, y, 4):
            yield batch

    model, expected, stream = regressor(), regressor(), refilled()
    model.fit(stream, steps_per_epoch=11, shuffle=False, verbose=0)
    np.testing.assert_array_equal(next(stream)[0], x[44:48])
    # Keras's adapter keeps the first two batches, which are one pair of arrays here.
    x[:4], y[:4] = x[4:8], y[4:8]
    expected.fit(x[:44], y[:44], batch_size=4, shuffle=False, verbose=0)
    expect_same_weights(model, expected)


def test_other_numbers_of_rows_trace_nothing_again():
    model = regressor()
    for rows in (16, 24, 160):
        model.fit(floats(rows, 4), floats(rows, 1), batch_size=8, verbose=0)
    assert model.traces == 1


def test_the_cache_of_steps_is_bounded(monkeypatch):
    monkeypatch.setattr(function, "MOST_STEPS", 2)
    model = regressor()
    for rows in (1, 2, 1, 3, 1, 2):
        model.train_on_batch(floats(rows, 4), floats(rows, 1))
    assert model.traces == 4


CHANGES = {
    "rate": lambda model: setattr(model.optimizer, "learning_rate", 0.5),
    "schedule": lambda model: setattr(model.optimizer, "learning_rate", lambda: 0.5),
    "trainable": lambda model: setattr(model.layers[0], "trainable", False),
    "frozen statistics": lambda model: setattr(model.layers[1], "trainable", False),
    "one weight frozen": lambda model: setattr(model.layers[0].bias, "trainable", False),
    "compile": lambda model: model.compile("rmsprop", "mae"),
    "weights": lambda model: model.set_weights([np.ones_like(weight) for weight in model.get_weights()]),
}


@pytest.mark.parametrize("change", CHANGES)
def test_what_a_callback_changes_counts_from_the_next_step(change):
    x, y = floats(16, 4), floats(16, 1)
    model, expected = (regressor(layers.BatchNormalization(), optimizer="sgd") for _ in range(2))
    callback = LambdaCallback(on_train_batch_end=lambda batch, logs: batch == 0 and CHANGES[change](model))
    model.fit(x, y, batch_size=8, shuffle=False, verbose=0, callbacks=[callback])
    expected.train_on_batch(x[:8], y[:8])
    CHANGES[change](expected)
    expected.make_train_function(force=True)
    expected.train_on_batch(x[8:], y[8:])
    expect_same_weights(model, expected)


def test_arrays_that_a_callback_writes_to_are_read_again():
    x, y, model = floats(1000, 100), np.zeros((1000, 1), "float64"), regressor(width=100)
    history = model.fit(x, y, epochs=2, verbose=0, callbacks=[LambdaCallback(on_epoch_end=lambda *_: y.fill(100))])
    assert history.history["loss"][0] < 10 and history.history["loss"][1] > 9000


def test_a_new_global_seed_reaches_a_compiled_step():
    model = keras.Sequential([keras.Input((3,)), layers.Lambda(lambda x: x + keras.random.normal((1, 3)))])
    found = []
    for seed in (1, 2, 1):
        keras.utils.set_random_seed(seed)
        found.append(model.predict_on_batch(floats(1, 3)).tolist())
    assert found[0] == found[2] != found[1]


@pytest.mark.parametrize("rows", [40, 40_000])
def test_a_bad_label_is_refused_before_its_update(rows):
    model = keras.Sequential([keras.Input((4,)), layers.Dense(3, "softmax")])
    model.compile("sgd", "sparse_categorical_crossentropy")
    labels = ids(3, rows)
    labels[21] = 3
    with pytest.raises(ValueError, match="3 is out of range"):
        model.fit(floats(rows, 4), labels, batch_size=4, shuffle=False, verbose=0)
    assert int(model.optimizer.iterations.numpy()) == 5


class OwnStep(keras.Sequential):
    def train_step(self, data):
        x, y = data

        def compute():
            y_pred = self(x, training=True)
            return self.compute_loss(x, y, y_pred), y_pred

        (loss, y_pred), gradients = keras_kerata.value_and_grad(compute, self.trainable_variables, has_aux=True)
        self.optimizer.apply(gradients, self.trainable_variables)
        self.metrics[0].update_state(loss)
        return self.compute_metrics(x, y, y_pred)


@pytest.mark.parametrize("run_eagerly", [False, True])
def test_the_step_that_the_message_shows_trains_as_the_default_does(run_eagerly):
    models = []
    for kind in (OwnStep, keras.Sequential):
        keras.utils.set_random_seed(0)
        models.append(kind([layers.Dense(3, activity_regularizer="l2"), layers.Dense(1)]))
        models[-1].compile("sgd", "mse", run_eagerly=run_eagerly and kind is OwnStep)
        models[-1].fit(floats(600, 128), floats(600, 1), batch_size=200, verbose=0)
        assert models[-1].losses == []
    assert models[0].history.history["loss"] == pytest.approx(models[1].history.history["loss"], 1e-5)
    np.testing.assert_allclose(models[0].get_weights()[0], models[1].get_weights()[0], atol=1e-6)


def with_jax(self, data):
    import jax

    return jax.grad(lambda x: self(x).sum())(data[0])


def with_tape(self, data):
    import tensorflow as tf

    with tf.GradientTape() as tape:
        loss = ops.sum(self(data[0]))
    self.optimizer.apply(tape.gradient(loss, self.trainable_variables))


@pytest.mark.parametrize(
    ("step", "fault"),
    [
        (with_jax, "uses jax.grad"),
        (lambda self, state, data: None, r"takes \(state, data\)"),
        (lambda self, data: ops.sum(self(data[0])).backward(), r"PyTorch's backward\(\)"),
        (lambda self, data: None, "returned no logs"),
        pytest.param(with_tape, "uses tf.GradientTape", marks=pytest.mark.slow),
    ],
)
def test_a_step_for_another_backend_is_shown_the_way(step, fault):
    if step is with_tape:
        pytest.importorskip("tensorflow")
    model = type("Foreign", (keras.Sequential,), {"train_step": step})([keras.Input((4,)), layers.Dense(1)])
    model.compile("sgd", "mse")
    with pytest.raises(NotImplementedError, match=rf"(?s){fault}.*keras_kerata\.value_and_grad"):
        model.fit(floats(8, 4), floats(8, 1), verbose=0)


def test_a_layer_that_needs_values_runs_eagerly():
    class Clipped(layers.Layer):
        def __init__(self):
            super().__init__()
            self.supports_jit, self.seen = False, []

        def compute_output_shape(self, shape):
            return shape

        def call(self, x):
            self.seen.append(float(ops.max(x)))
            return ops.minimum(x, self.seen[-1] / 2)

    model = regressor(Clipped())
    before = model.get_weights()[0]
    model.fit(floats(24, 4), floats(24, 1), batch_size=8, verbose=0)
    assert len(set(model.layers[1].seen)) == 3 and (model.get_weights()[0] != before).any()


@pytest.mark.parametrize(
    ("make", "traces"),
    [(lambda: layers.RandomRotation(0.1), 1), (lambda: layers.AugMix(num_chains=1, chain_depth=1), 2)],
)
def test_image_augmentation_is_compiled_where_it_can_be(make, traces):
    model = Counting([keras.Input((4, 4, 3)), make(), layers.Flatten(), layers.Dense(1)])
    model.compile("sgd", "mse")
    model.fit(floats(16, 4, 4, 3), floats(16, 1), batch_size=8, verbose=0)
    assert model.traces == traces


def test_ctrl_c_stops_fit_and_leaves_the_model_usable():
    model, data = regressor(), (floats(64, 4), floats(64, 1))
    timer = threading.Timer(0.05, signal.raise_signal, [signal.SIGINT])
    start = LambdaCallback(on_epoch_end=lambda epoch, _: epoch == 0 and timer.start())
    with pytest.raises(KeyboardInterrupt):
        model.fit(*data, batch_size=1, epochs=10**9, verbose=0, callbacks=[start])
    steps = int(model.optimizer.iterations.numpy())
    assert np.isfinite(model.fit(*data, verbose=0).history["loss"][0])
    assert int(model.optimizer.iterations.numpy()) == steps + 2


def test_a_stateful_layer_carries_its_state_from_batch_to_batch():
    layer = layers.GRU(3, stateful=True)
    model, x = keras.Sequential([keras.Input(batch_shape=(2, 4, 1)), layer]), floats(3, 2, 4, 1)
    model.compile(keras.optimizers.SGD(0.0), "mse")
    whole = layers.GRU(3)
    whole.build((2, 12, 1))
    whole.set_weights(layer.get_weights())
    model.fit(x.reshape(6, 4, 1), floats(6, 3), batch_size=2, shuffle=False, verbose=0)
    np.testing.assert_allclose(layer.states[0].numpy(), whole(np.concatenate(x, axis=1)), atol=1e-6)


def test_no_data_is_an_error():
    with pytest.raises(ValueError, match="empty"):
        regressor().fit(floats(0, 4), floats(0, 1), verbose=0)
    with pytest.raises(ValueError, match="empty"):
        regressor().predict(floats(0, 4), verbose=0)


def test_a_negative_batch_size_is_an_error():
    model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
    with pytest.raises(ValueError, match="`batch_size` must be at least 1, not -1"):
        model.predict(np.ones((4, 2)), batch_size=-1)
