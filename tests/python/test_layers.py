"""Keras's layers on the backend's ops.nn, random and rnn."""

import functools

import keras
import numpy as np
import pytest
from agreement import expect_agreement, on_jax, set_weights, three_steps
from keras import layers, ops

pytestmark = pytest.mark.filterwarnings("ignore:.*does not support masking")

# Padding at the end, at the start, in the middle, and throughout.
MASK = np.array([[1, 1, 1, 0, 0], [0, 0, 1, 1, 1], [1, 0, 1, 0, 1], [0, 0, 0, 0, 0]], bool)


def floats(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def trained(outputs_of):
    x, mask = keras.Input((5, 3)), keras.Input((5,), dtype="bool")
    model = keras.Model([x, mask], keras.tree.flatten(outputs_of(x, mask)))
    set_weights(model, 0.4)
    model.compile(keras.optimizers.SGD(0.02), ["mse"] * len(model.outputs))
    return three_steps(model, [floats(4, 5, 3), MASK], [floats(4, *output.shape[1:]) for output in model.outputs])


def fused_loops():
    def outputs_of(x, mask):
        start = layers.Dense(2)(x[:, 0])
        return [
            layers.LSTM(2, return_sequences=True, return_state=True)(x, [start, start], mask=mask),
            layers.Bidirectional(layers.GRU(2, return_sequences=True))(x, mask=mask),
            layers.GRU(2, reset_after=False, use_bias=False, go_backwards=True, return_sequences=True)(x),
            layers.RNN(layers.SimpleRNNCell(2), zero_output_for_mask=True)(x, mask=mask),
        ]

    return trained(outputs_of)


def other_loops():
    def outputs_of(x, mask):
        cells = [layers.GRUCell(3), layers.LSTMCell(2)]
        return [
            layers.RNN(cells, return_sequences=True, go_backwards=True)(x, mask=mask),
            layers.Bidirectional(layers.SimpleRNN(2, "relu", return_sequences=True))(x, mask=mask),
            layers.SimpleRNN(2, unroll=True, return_sequences=True, go_backwards=True)(x, x[:, 0, :2], mask=mask),
            layers.ConvLSTM1D(2, 2)(x[..., None]),
        ]

    return trained(outputs_of)


def attention():
    def outputs_of(x, mask):
        h = layers.LayerNormalization()(x)
        return [
            layers.MultiHeadAttention(2, 3)(h, h, use_causal_mask=True),
            layers.MultiHeadAttention(2, 3)(h, h, attention_mask=mask[:, None]),
            layers.MultiHeadAttention(2, 3)(h, h, attention_mask=mask[:, None], return_attention_scores=True),
            layers.GroupQueryAttention(3, 4, 2)(layers.RMSNormalization()(x), layers.BatchNormalization()(x)),
        ]

    return trained(outputs_of)


@pytest.mark.parametrize(
    "program", [fused_loops, *(pytest.param(p, marks=pytest.mark.slow) for p in (other_loops, attention))]
)
def test_agrees_with_jax(program, tmp_path):
    expect_agreement(program(), on_jax(__name__, [program.__name__], tmp_path)[program.__name__])


@pytest.mark.parametrize("cell_class", [layers.SimpleRNNCell, layers.LSTMCell, layers.GRUCell])
@pytest.mark.parametrize("recurrent_dropout", [0.0, 0.4])
def test_keras_cells_are_fused_and_give_what_their_own_call_does(cell_class, recurrent_dropout, monkeypatch):
    def outputs(cell_class):
        keras.utils.set_random_seed(0)
        cell = cell_class(4, dropout=0.3, recurrent_dropout=recurrent_dropout, seed=1)
        return layers.RNN(cell, return_sequences=True)(floats(4, 5, 3), mask=MASK, training=True)

    scanned = outputs(type("Subclass", (cell_class,), {}))
    monkeypatch.delattr("keras_kerata.src.rnn.scan")
    np.testing.assert_allclose(outputs(cell_class), scanned, atol=1e-5)


def test_a_mask_skips_the_steps_of_a_convolutional_loop():
    layer, x = layers.ConvLSTM2D(2, 2), floats(4, 5, 3, 3, 1)
    np.testing.assert_allclose(layer(x, mask=MASK)[2], layer(x[2:3, MASK[2]])[0], atol=1e-5)


def test_a_stateful_loop_goes_on_where_it_stopped():
    x = floats(2, 6, 3)
    model = keras.Sequential([keras.Input((None, 3), batch_size=2), layers.LSTM(4, stateful=True)])
    whole = model.predict_on_batch(x)
    model.layers[0].reset_state()
    model.predict_on_batch(x[:, :3])
    np.testing.assert_allclose(model.predict_on_batch(x[:, 3:]), whole, atol=1e-5)


def test_crossentropies_clip_at_keras_epsilon(monkeypatch):
    monkeypatch.setattr("keras.src.backend.config._EPSILON", 1e-3)
    target, output = np.array([[1.0, 0]]), np.array([[0.0, 1]])
    losses = [ops.binary_crossentropy(target, output)[:, 0], ops.categorical_crossentropy(target, output)]
    losses.append(ops.sparse_categorical_crossentropy(np.array([0]), output))
    np.testing.assert_allclose(losses, -np.log(1e-3), rtol=1e-5)


class Drawing(layers.Layer):
    def __init__(self, draw, seed):
        super().__init__()
        self.draw, self.seed = draw, seed

    def call(self, x):
        return self.draw(x, self.seed)


def drawing_model(draw, seed):
    return keras.Sequential([keras.Input((1000,)), Drawing(draw, seed)])


@pytest.mark.parametrize(
    ("draw", "mean", "deviation"),
    [
        (lambda x, seed: keras.random.dropout(x, 0.2, seed=seed), 1, 0.5),
        (lambda x, seed: keras.random.normal(ops.shape(x), 2, 3, seed=seed), 2, 3),
        (lambda x, seed: keras.random.uniform(ops.shape(x), -1, 5, seed=seed), 2, 3**0.5),
        (lambda x, seed: keras.random.randint(ops.shape(x), 1, 3, seed=seed), 1.5, 0.5),
        (lambda x, seed: keras.random.gamma(ops.shape(x), 4, seed=seed), 4, 2),
    ],
)
def test_compiled_draws_advance_their_generator_as_eager_ones_do(draw, mean, deviation):
    x, model = np.ones((10, 1000), "float32"), drawing_model(draw, keras.random.SeedGenerator(1))
    first, second = model.predict_on_batch(x), model.predict_on_batch(x)
    assert (first != second).mean() > 0.2
    np.testing.assert_allclose([first.mean(), first.std()], [mean, deviation], rtol=0.05)
    seeds = keras.random.SeedGenerator(1)
    np.testing.assert_allclose([draw(x, seeds), draw(x, seeds)], [first, second], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("seed", [None, 7])
def test_a_compiled_draw_repeats_only_if_its_seed_is_a_number(seed):
    model = drawing_model(lambda x, seed: keras.random.normal(ops.shape(x), seed=seed), seed)
    x = np.ones((1, 1000), "float32")
    assert np.array_equal(model.predict_on_batch(x), model.predict_on_batch(x)) == (seed is not None)


def test_draws_have_keras_default_type(monkeypatch):
    monkeypatch.setattr("keras.src.backend.config._FLOATX", "float16")
    assert keras.random.normal((2,)).dtype == keras.random.uniform((2,)).dtype == "float16"


def test_augmentation_trains_with_the_model():
    augmentations = [
        layers.RandomFlip(),
        layers.RandomRotation(0.2),
        layers.RandomContrast(0.2),
        layers.RandomCrop(6, 6),
    ]
    model = keras.Sequential([*augmentations, layers.GlobalAveragePooling2D(), layers.Dense(1)])
    model.compile(keras.optimizers.SGD(0.0), "mse")
    x, y = np.abs(floats(4, 8, 8, 3)), floats(4, 1)
    assert len(set(model.fit(x, y, epochs=3, shuffle=False, verbose=0).history["loss"])) == 3
    assert model.evaluate(x, y, verbose=0) == model.evaluate(x, y, verbose=0)


def test_a_slice_of_a_known_length_may_have_a_traced_start():
    x = ops.convert_to_tensor(floats(3, 5, 2))
    window = functools.partial(ops.map, lambda start: x[None, ..., start : start + 2, 1])
    np.testing.assert_array_equal(window(np.array([3, 0])), [x[None, ..., 3:5, 1], x[None, ..., 0:2, 1]])
    for start in -2, 4:
        with pytest.raises(ValueError, match="start"):
            window(np.array([start]))


def small_model(dtype=None):
    keras.utils.set_random_seed(0)
    words = keras.Input((5,), dtype="int32")
    h = layers.Embedding(10, 8, embeddings_initializer="he_normal", dtype=dtype)(words)
    h = layers.LayerNormalization(dtype=dtype)(layers.MultiHeadAttention(2, 4, dtype=dtype)(h, h) + h)
    return keras.Model(words, layers.Dense(2)(layers.GRU(8, dtype=dtype)(layers.Dense(8, "gelu", dtype=dtype)(h))))


def small_run(model):
    model.compile(keras.optimizers.SGD(0.1), "mse")
    return three_steps(model, np.arange(20).reshape(4, 5) % 10, floats(4, 2))


def relative_difference(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize(("policy", "tolerance"), [("mixed_float16", 0.01), ("mixed_bfloat16", 0.05)])
def test_mixed_precision_trains_nearly_as_float32_does(policy, tolerance):
    difference = relative_difference(small_run(small_model(policy))["change"], small_run(small_model())["change"])
    assert 1e-5 < difference < tolerance


def test_remat_changes_no_result():
    with keras.RematScope("full"):
        model = small_model()
    expect_agreement(small_run(model), small_run(small_model()))


@pytest.mark.parametrize(("mode", "tolerance"), [("int8", 0.03), ("int4", 0.3)])
def test_a_quantized_layer_predicts_nearly_the_same_and_trains_with_lora(mode, tolerance):
    x, model = floats(8, 16), keras.Sequential([keras.Input((16,)), layers.Dense(8)])
    exact = model.predict_on_batch(x)
    model.quantize(mode)
    assert 1e-4 < relative_difference(model.predict_on_batch(x), exact) < tolerance
    model.layers[0].enable_lora(2)
    model.compile(keras.optimizers.SGD(0.1), "mse")
    losses = model.fit(x, floats(8, 8), epochs=3, verbose=0).history["loss"]
    assert losses[2] < losses[1] < losses[0]


@pytest.mark.slow
@pytest.mark.parametrize("library", ["tensorflow", "grain"])
def test_preprocessing_layers_work_inside_a_pipeline(library):
    module, images = pytest.importorskip(library), np.abs(floats(8, 6, 6, 3))
    fixed = layers.Pipeline([layers.Resizing(4, 4), layers.Rescaling(2.0)])
    flip = layers.RandomFlip("horizontal", seed=1)
    source = module.MapDataset.source if library == "grain" else module.data.Dataset.from_tensor_slices
    found = np.concatenate(list(source(images).batch(4).map(lambda x: flip(fixed(x)))))
    expected = np.asarray(fixed(images))
    kept, flipped = (np.isclose(found, each, atol=1e-5).all((1, 2, 3)) for each in (expected, expected[:, :, ::-1]))
    assert (kept != flipped).all() and kept.any() and flipped.any()
