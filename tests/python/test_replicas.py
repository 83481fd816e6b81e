"""A program gives the same results on any number of replicas, and everyday layers make them exchange only sums."""

import re

import keras
import numpy as np
import pytest
from keras import layers, ops
from placements import expect_agreement, on_replicas, random_floats, random_ids, trained

import keras_kerata
from keras_kerata import _native, value_and_grad

ROWS = 23  # No other size here is a multiple of it.


def expect_only_shares(model, batch):
    """In a replica's training step nothing has all the rows, and no loop waits for the other replicas."""
    model.optimizer.build(model.trainable_variables)
    tensors = [ops.convert_to_tensor(column) for column in batch]
    graph = _native.replica_graph(lambda data: list(model.train_step(tuple(data)).values()), tensors, 4)
    sizes = {int(size) for shape in re.findall(r" : \w+\((.*)\)", graph) for size in re.findall(r"\d+", shape)}
    assert "all_reduce" in graph
    assert [size for size in sizes if size > 0 and size % ROWS == 0] == []
    assert not any("all_reduce" in body for body in re.findall(r"\{(.*?)\}", graph, re.DOTALL))


def mixed_model():
    image, words = keras.Input((6, 6, 2)), keras.Input((5,), dtype="int32")
    x = layers.BatchNormalization()(layers.Conv2D(3, 3, use_bias=False, kernel_regularizer="l2")(image))
    x = layers.Dropout(0.3)(layers.Flatten()(layers.MaxPooling2D()(x)))
    y = layers.LSTM(4, recurrent_dropout=0.2)(layers.Embedding(9, 3, mask_zero=True)(words))
    scores = layers.Dense(3, kernel_constraint="non_neg")(layers.Concatenate()([x, y]))
    model = keras.Model([image, words], scores)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.SGD(0.1, clipvalue=0.1), loss, weighted_metrics=["accuracy"])
    return model


def small_model(loss="mse"):
    model = keras.Sequential([keras.Input((3,)), layers.Dense(4, "tanh"), layers.Dropout(0.2), layers.Dense(2)])
    model.compile(keras.optimizers.SGD(0.1), loss)
    return model


@pytest.mark.parametrize("shard", ["optimizer", "weights"])
def test_sharded_replicas_train_as_the_cpu_does(shard):
    def make():
        hidden = layers.Dense(71, "tanh", kernel_regularizer="l2", kernel_constraint="max_norm")
        model = keras.Sequential([keras.Input((67,)), hidden, layers.BatchNormalization(), layers.Dense(2)])
        model.compile(keras.optimizers.SGD(0.05, 0.9, global_clipnorm=0.5, gradient_accumulation_steps=2), "mse")
        return model

    data = random_floats(ROWS, 67), random_floats(ROWS, 2)
    expected = trained(make, *data, batch_size=8, epochs=2, shuffle=False)
    keras_kerata.shard(shard)
    try:
        with on_replicas(5):
            expect_agreement(trained(make, *data, batch_size=8, epochs=2, shuffle=False), expected)
    finally:
        keras_kerata.shard(None)


def test_eight_replicas_train_as_the_cpu_does():
    x, y = [random_floats(22, 6, 6, 2), random_ids(9, 22, 5)], random_ids(3, 22)
    options = {"sample_weight": np.abs(random_floats(22)), "batch_size": 11, "epochs": 2}  # Two replicas get no row.
    expected = trained(mixed_model, x, y, **options)
    with on_replicas(8):
        expect_agreement(trained(mixed_model, x, y, **options), expected)


@pytest.mark.parametrize("replicas", [1, 8])
def test_a_last_batch_of_one_row(replicas):
    x, y = random_floats(33, 3), random_floats(33, 2)
    expected = trained(small_model, x, y, batch_size=32)
    with on_replicas(replicas):
        expect_agreement(trained(small_model, x, y, batch_size=32), expected)


def test_arrays_that_stay_on_the_devices():
    x, y = random_floats(1500, 3), random_floats(1500, 2)  # More batches than one call could send.
    expected = trained(small_model, x, y, batch_size=5)
    with on_replicas(2):
        expect_agreement(trained(small_model, x, y, batch_size=5), expected)


def test_a_stream_of_batches_several_to_a_call():
    def make():
        model = small_model()
        model.compile(keras.optimizers.SGD(0.1), "mse", steps_per_execution=2)
        return model

    def batches():
        yield from zip(random_floats(4, 10, 3), random_floats(4, 10, 2), strict=True)

    expected = trained(make, batches(), shuffle=False, steps_per_epoch=4)
    with on_replicas(4):
        expect_agreement(trained(make, batches(), shuffle=False, steps_per_epoch=4), expected)


def test_a_loss_that_compares_rows_sees_the_whole_batch():
    def contrastive(targets, outputs):
        scores = ops.matmul(outputs, ops.transpose(targets))
        return ops.sparse_categorical_crossentropy(ops.arange(len(scores)), scores, from_logits=True)

    x, y = random_floats(10, 3), random_floats(10, 2)
    expected = trained(lambda: small_model(contrastive), x, y)
    with on_replicas(4):
        expect_agreement(trained(lambda: small_model(contrastive), x, y), expected)


def test_a_step_of_ones_own_may_split_the_noise_that_it_draws():
    class Generator(keras.Sequential):
        def train_step(self, data):
            noise = keras.random.normal((ROWS, 3), seed=self.seeds)
            if mesh := keras.distribution.distribution():
                noise = keras.distribution.distribute_tensor(noise, mesh.get_data_layout(noise.shape))
            loss, gradients = value_and_grad(lambda: ops.var(self(noise)), self.trainable_variables)
            self.optimizer.apply(gradients, self.trainable_variables)
            return {"loss": loss}

    def make():
        model = Generator([keras.Input((3,)), layers.Dense(2, "tanh")])
        model.seeds = keras.random.SeedGenerator(0)
        model.compile("sgd")
        return model

    unread = random_floats(2, 3)
    expected = trained(make, unread, epochs=2)
    with on_replicas(4):
        expect_agreement(trained(make, unread, epochs=2), expected)
        expect_only_shares(make(), [unread])


@pytest.mark.parametrize("rows", [1, 7, 33])
def test_predict_and_evaluate_count_each_row_once(rows):
    model, x, y = small_model(), random_floats(rows, 3), random_floats(rows, 2)
    expected = np.array(model(x))
    with on_replicas(8):
        np.testing.assert_allclose(model.predict(x, verbose=0), expected, atol=1e-6)
        assert model.evaluate(x, y, verbose=0) == pytest.approx(np.mean((expected - y) ** 2), rel=1e-5)


def test_an_index_out_of_range_on_one_replica_changes_no_weight():
    model = keras.Sequential([keras.Input((2,), dtype="int32"), layers.Embedding(9, 2), layers.Flatten()])
    model.compile("sgd", "mse")
    before, words = model.get_weights(), random_ids(9, 10, 2)
    words[9, 1] = 12
    with on_replicas(4), pytest.raises(ValueError, match="12 is out of range"):
        model.train_on_batch(words, random_floats(10, 4))
    np.testing.assert_array_equal(model.get_weights(), before)


def test_a_model_moves_between_devices_and_files_as_it_trains(tmp_path):
    x, y = random_floats(12, 3), random_floats(12, 2)

    def after_three_steps(scopes):
        keras.utils.set_random_seed(0)
        model = keras.Sequential([keras.Input((3,)), layers.Dense(2)])
        model.compile(keras.optimizers.SGD(0.1, momentum=0.9), "mse")
        for step, scope in enumerate(scopes):
            with scope:
                model.train_on_batch(x, y)
            if step == 1:
                model.save(tmp_path / "model.keras")
                model = keras.saving.load_model(tmp_path / "model.keras")
        return model.get_weights()

    expected = after_three_steps([keras.device("cpu") for _ in range(3)])
    found = after_three_steps([keras.device("xla-cpu:5"), on_replicas(3), keras.device("cpu")])
    for weight, reference in zip(found, expected, strict=True):
        np.testing.assert_allclose(weight, reference, atol=1e-6)


IMAGE, SEQUENCE, WORDS = random_floats(ROWS, 8, 8, 3), random_floats(ROWS, 6, 4), random_ids(9, ROWS, 6)


def attend(x):
    return layers.MultiHeadAttention(2, 4, dropout=0.1)(x, x, use_causal_mask=True)


EVERYDAY_LAYERS = {
    "convolutions": (
        IMAGE,
        lambda: [layers.SeparableConv2D(4, 3), layers.Conv2DTranspose(4, 2, 2), layers.Conv2D(2, 1)],
    ),
    "pools": (IMAGE, lambda: [layers.Dense(4), layers.UpSampling2D(), layers.AvgPool2D(3, 2), layers.MaxPool2D()]),
    "norms": (IMAGE, lambda: [layers.Dense(4), layers.BatchNormalization(), layers.GroupNormalization(2)]),
    "noise": (IMAGE, lambda: [layers.Dense(4), layers.GaussianNoise(0.1), layers.SpatialDropout2D(0.1)]),
    "lstm": (WORDS, lambda: [layers.Embedding(9, 4, mask_zero=True), layers.Bidirectional(layers.LSTM(4))]),
    "gru": (SEQUENCE, lambda: [layers.GRU(4, dropout=0.1, return_sequences=True), layers.SimpleRNN(4)]),
    "attention": (WORDS, lambda: [layers.Embedding(9, 4), attend, layers.LayerNormalization(), layers.Dropout(0.1)]),
}


@pytest.mark.parametrize("name", EVERYDAY_LAYERS)
def test_no_replica_holds_all_rows_of_anything(name):
    x, make_layers = EVERYDAY_LAYERS[name]
    outputs = inputs = keras.Input(x.shape[1:], dtype=x.dtype)
    for layer in [*make_layers(), layers.Flatten(), layers.Dense(3, "softmax")]:
        outputs = layer(outputs)
    model = keras.Model(inputs, outputs)
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    expect_only_shares(model, [x, random_ids(3, ROWS)])
