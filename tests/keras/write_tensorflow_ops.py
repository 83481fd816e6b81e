"""Writes old_files/tensorflow-ops.zip: a Keras 2 model with an output for each use of a TensorFlow function below.

Run it in an environment that has `tensorflow` and `tf_keras`.
"""

import tempfile
import zipfile
from pathlib import Path

import numpy as np
import tensorflow as tf
import tf_keras as keras

ON_ANY_NUMBER = """abs negative square sign exp math.expm1 sin cos tan asin acos atan sinh cosh tanh asinh atanh
    math.erf floor math.ceil round math.is_nan math.is_inf math.is_finite sigmoid math.log_sigmoid math.softplus
    nn.softsign nn.relu nn.relu6 nn.leaky_relu nn.elu nn.selu nn.gelu nn.silu nn.softmax nn.log_softmax identity
    stop_gradient convert_to_tensor zeros_like ones_like"""
ON_POSITIVE = "sqrt math.rsqrt math.log math.log1p math.reciprocal"
ON_TWO = """add subtract multiply divide truediv math.divide_no_nan maximum minimum atan2 equal
    not_equal less less_equal greater greater_equal math.floormod math.floordiv"""
REDUCTIONS = """reduce_sum reduce_mean reduce_max reduce_min reduce_prod reduce_logsumexp math.reduce_std
    math.reduce_variance"""


def functions(names):
    for name in names.split():
        yield getattr(getattr(tf, name.split(".")[0]) if "." in name else tf, name.split(".")[-1])


def arithmetic(x, y):
    positive = x * x + 0.5
    yield from (function(x) for function in functions(ON_ANY_NUMBER))
    yield from (function(positive) for function in functions(ON_POSITIVE))
    yield from (function(x, y) for function in functions(ON_TWO))
    yield from (x + y, 1 - x, 2 / positive, x / 255.0, -x, abs(x), positive**y, x**2, x // 0.3, x % 0.3)
    yield from (x * np.float32([1, 2, 3, 4]), tf.constant([1.0, 2, 3, 4]) - x, tf.acosh(positive + 1))
    yield from ((x > 0) & (y <= 0), (x >= 0) | (y < 0), ~(x > 0), (x > 0) ^ (y > 0), tf.where(x > 0, y, -1.0))
    yield from (tf.clip_by_value(x, -0.2, 0.3), tf.nn.leaky_relu(x, 0.1), tf.nn.gelu(x, True))
    yield from (tf.nn.softmax(x, 1), tf.nn.bias_add(x, [1.0, 2, 3, 4]))
    yield from (tf.cast(x * 4, tf.int32), tf.zeros_like(x, tf.int32), tf.cast(x * 9, "int64") / 2)


def reductions_and_products(x, y):
    yield from (function(x, axis=-1) for function in functions(REDUCTIONS))
    yield from (tf.reduce_sum(x, [1, 2], keepdims=True), tf.reduce_any(x > 0, 1), tf.reduce_all(x > 0, 1))
    yield from (tf.argmax(x, -1), tf.argmin(x, 1), tf.cumsum(x, 1))
    yield from (tf.matmul(x, tf.transpose(y, [0, 2, 1])), x @ np.ones((4, 2), "float32"))
    yield tf.tensordot(x, np.arange(8, dtype="float32").reshape(4, 2), 1)


def shapes(x, y):
    image, indices = tf.expand_dims(x, 2), tf.argmax(x, -1)
    yield from (tf.reshape(x, (-1, 2, 6)), tf.transpose(x, [0, 2, 1]), tf.squeeze(image, 2), tf.squeeze(image, [2]))
    yield from (tf.concat([x, y], -1), tf.stack([x, y], 1), tf.tile(x, [1, 2, 1]), tf.repeat(x, 2, 1))
    yield from (*tf.unstack(x, axis=1), *tf.split(x, 2, -1), tf.reverse(x, [1]))
    yield from (tf.pad(x, [[0, 0], [1, 2], [0, 1]], constant_values=2), tf.pad(x, [[0, 0], [1, 2], [0, 1]], "REFLECT"))
    yield from (tf.gather(x, [2, 0], axis=1), tf.gather(tf.constant([1.0, 2, 4, 8]), indices), tf.one_hot(indices, 4))
    yield from (tf.image.resize(image, (5, 2)), tf.image.resize(image, [6, 3], "nearest"))
    yield from (x[:, 0], x[..., 1:3], x[:, ::-1, tf.newaxis, -1], x[:])


def write_masked_model(folder):
    """The layers whose masks Keras 3 treats otherwise, and an optimizer that Keras 2 registers as a user would."""
    layers, words = keras.layers, keras.Input((3, 4), dtype="int32")
    embedded = layers.TimeDistributed(layers.Embedding(5, 3, "normal", mask_zero=True))(words)
    sentences = layers.TimeDistributed(layers.GRU(2, bias_initializer="ones"))(embedded)
    attended = layers.Attention()(
        [layers.Conv1D(2, 1, bias_initializer="ones")(sentences), sentences], use_causal_mask=True
    )
    model = keras.Model(words, [layers.GRU(2)(sentences), attended])
    model.compile(keras.optimizers.Ftrl(), "mse")
    x = np.random.randint(0, 5, (6, 3, 4)) * (np.random.rand(6, 3, 1) < 0.6)
    model.save(folder / "masked.h5")
    np.savez(folder / "masked.npz", x=x.astype("int32"), **dict(zip("ab", model.predict(x, verbose=0), strict=True)))


def main():
    keras.utils.set_random_seed(0)
    inputs = [keras.Input((3, 4)), keras.Input((3, 4))]
    x, y = keras.layers.Dense(4, "tanh")(inputs[0]), inputs[1]
    families = arithmetic, reductions_and_products, shapes
    model = keras.Model(inputs, [output for family in families for output in family(x, y)])
    data = list(np.random.uniform(-1, 1, (2, 6, 3, 4)).astype("float32"))
    arrays = {f"x{i}": array for i, array in enumerate(data)}
    arrays |= {f"prediction{i}": output.numpy().astype("float32") for i, output in enumerate(model(data))}
    unknown = keras.Model(inputs, [tf.math.digamma(x), tf.cumsum(y, 1, exclusive=True), tf.matmul(x, y, True)])
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        model.save(folder / "ops.h5")
        write_masked_model(folder)
        np.savez(folder / "ops.npz", **arrays, loss=0.0)
        (folder / "unknown.json").write_text(unknown.to_json())
        with zipfile.ZipFile(Path(__file__).parent / "old_files/tensorflow-ops.zip", "w", zipfile.ZIP_DEFLATED) as out:
            for path in sorted(folder.iterdir()):
                out.write(path, path.name)


main()
