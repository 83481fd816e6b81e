"""Writes old_files/NAME.zip: tiny models as one old Keras saves them, with what that Keras computes from them.

Run it as `python write_old_files.py keras` or `python write_old_files.py tensorflow.keras`, in an environment that
has the version wanted. It keeps to what Python 3.7 and Keras 2.1 understand. docs/file-formats.md lists the versions.
"""

import importlib
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np

keras = importlib.import_module(sys.argv[1])
layers = keras.layers
version = getattr(keras, "__version__", None) or importlib.import_module("keras").__version__
release = tuple(int(part) for part in version.split(".")[:2])
random = np.random.RandomState(0)
ROWS = 6


def numbers(*shape):
    return random.uniform(-1, 1, (ROWS, *shape)).astype("float32")


def labels(classes, *shape):
    return random.randint(0, classes, (ROWS, *shape)).astype("int32")


def images():
    model = keras.Sequential()
    model.add(layers.Conv2D(3, 3, input_shape=(8, 8, 2), kernel_regularizer=keras.regularizers.l2(0.01)))
    model.add(layers.BatchNormalization())
    model.add(layers.LeakyReLU(0.1))
    model.add(layers.ZeroPadding2D(1))
    model.add(layers.DepthwiseConv2D(3, activation="hard_sigmoid"))
    model.add(layers.MaxPooling2D())
    model.add(layers.SeparableConv2D(2, 2, activation="relu", bias_initializer="ones"))
    model.add(layers.Conv2DTranspose(2, 2, strides=2, kernel_initializer="he_normal"))
    model.add(layers.UpSampling2D())
    model.add(layers.AveragePooling2D(4))
    model.add(layers.Flatten())
    model.add(layers.Dropout(0.5))
    model.add(layers.Dense(3, activation="softmax", kernel_constraint=keras.constraints.max_norm(3)))
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    return model, [numbers(8, 8, 2)], [labels(3)]


def graph():
    """Nested, shared and frozen layers, with two inputs and two outputs."""
    inner_input = keras.Input((3,))
    hidden = layers.BatchNormalization()(layers.Dense(3, trainable=False)(inner_input))
    inner = keras.Model(inner_input, layers.Dense(3)(hidden))
    stack = keras.Sequential([layers.Dense(3, input_shape=(3,), activation="tanh"), layers.Dense(3)])
    shared = layers.Dense(3, activation="tanh")
    a, b = keras.Input((3,), name="a"), keras.Input((3,), name="b")
    joined = layers.Concatenate()([stack(inner(shared(a))), layers.Add()([stack(shared(b)), b])])
    model = keras.Model([a, b], [layers.Dense(2, name="size")(joined), layers.Dense(1, name="kind")(joined)])
    model.compile(
        "sgd", {"size": "mse", "kind": "mae"}, loss_weights={"size": 0.5, "kind": 2.0}, metrics={"size": ["mae"]}
    )
    return model, [numbers(3), numbers(3)], [numbers(2), numbers(1)]


def sequences():
    words = keras.Input((5,), dtype="int32")
    hidden = layers.Bidirectional(layers.LSTM(2, return_sequences=True))(layers.Embedding(7, 3)(words))
    hidden, state = layers.GRU(3, return_sequences=True, return_state=True)(hidden)
    hidden = layers.SimpleRNN(3, return_sequences=True)(hidden, initial_state=state)
    if hasattr(layers, "MultiHeadAttention"):
        hidden = layers.LayerNormalization()(layers.MultiHeadAttention(2, 2)(hidden, hidden))
    hidden = layers.GlobalAveragePooling1D()(layers.MaxPooling1D()(layers.Conv1D(2, 2)(hidden)))
    model = keras.Model(words, layers.Dense(1, activation="sigmoid")(hidden))
    metrics = [keras.metrics.AUC(), keras.metrics.Precision()] if release >= (2, 4) else []
    model.compile("rmsprop", "binary_crossentropy", metrics=["accuracy", *metrics])
    return model, [labels(7, 5)], [labels(2, 1).astype("float32")]


def masks():
    """Keras 3.0 to 3.15 save the masks, and the operations that compute them, as a part of the graph.

    The first of them lose a mask in a merging layer, where Kerata follows the later ones.
    """
    words, features = keras.Input((5,), dtype="int32"), keras.Input((5, 2))
    first, second = (layers.Embedding(3, 2, mask_zero=True)(words) for _ in range(2))
    attended = layers.MultiHeadAttention(1, 2)(first, first)
    joined = layers.Multiply()([attended, second])
    ends = [layers.LSTM(2)(joined), layers.GRU(2)(first), layers.SimpleRNN(2)(layers.Masking()(features))]
    model = keras.Model([words, features], layers.Dense(1)(layers.Dropout(0.5)(layers.Concatenate()(ends))))
    model.compile("sgd", "mse")
    x = labels(3, 5)
    x[:, 0] = 1
    return model, [x, numbers(5, 2) * labels(2, 5, 1).astype("float32")], [numbers(1)]


def arguments():
    """Masks and `training` that the calls give, beside those that Keras records by itself."""
    words, x = keras.Input((5,), dtype="int32"), keras.Input((5, 2))
    embedded = layers.Embedding(3, 2, mask_zero=True)(words)
    sequences = [keras.Input((5, 2)), keras.Input((5, 2))]
    pair = keras.Model(sequences, layers.Concatenate()([layers.GRU(2)(each) for each in sequences]))
    attended = layers.MultiHeadAttention(1, 2)(x, x * 2.0, value_mask=keras.ops.not_equal(words, 2))
    ends = [layers.LSTM(2)(embedded, mask=words < 2), pair([x, embedded]), layers.Flatten()(attended)]
    hidden = layers.Dropout(0.0, name="always")(layers.Dropout(0.5)(layers.Concatenate()(ends)), training=True)
    model = keras.Model([words, x], layers.Dense(1)(layers.BatchNormalization(name="never")(hidden, training=False)))
    model.compile("sgd", "mse")
    indices = labels(3, 5)
    indices[:, 0] = 1
    return model, [indices, numbers(5, 2)], [numbers(1)]


def preprocessing():
    """A Sequential that its first data builds."""
    x = numbers(4, 4, 2)
    normalization = layers.Normalization()
    normalization.adapt(x)
    augmentation = [layers.RandomFlip(), layers.RandomRotation(0.1), layers.RandomZoom(0.1)]
    rest = [layers.RandomTranslation(0.1, 0.1), layers.ReLU(6.0), layers.GlobalMaxPooling2D(), layers.Dense(2)]
    model = keras.Sequential([layers.Rescaling(2.0, 0.5), normalization, *augmentation, *rest, layers.Softmax()])
    loss = keras.losses.CategoricalCrossentropy(label_smoothing=0.1)
    model.compile(keras.optimizers.Adam(keras.optimizers.schedules.ExponentialDecay(0.01, 5, 0.5)), loss)
    return model, [x], [np.eye(2, dtype="float32")[labels(2)]]


def trained_with(optimizer):
    model = keras.Sequential([layers.Dense(2, input_shape=(3,))])
    model.compile(optimizer, "mse")
    return model, [numbers(3)], [numbers(2)]


def optimizers():
    old = getattr(keras.optimizers, "legacy", keras.optimizers) if release < (3, 0) else None
    yield "adam", keras.optimizers.Adam(0.01, amsgrad=True)
    yield "sgd", keras.optimizers.SGD(0.1, momentum=0.9)
    yield "plain_sgd", keras.optimizers.SGD(0.1)
    yield "rmsprop", keras.optimizers.RMSprop(0.01)
    yield "adagrad", keras.optimizers.Adagrad(0.1)
    yield "adadelta", keras.optimizers.Adadelta(1.0)
    if release >= (2, 4):
        yield "nadam", keras.optimizers.Nadam(0.01)
        yield "centered", keras.optimizers.RMSprop(0.01, momentum=0.5, centered=True)
    if old:
        yield "decay", old.Adam(0.01, decay=0.5)


def write(folder, name, model, x, y, with_weights):
    one = lambda arrays: arrays[0] if len(arrays) == 1 else arrays  # noqa: E731
    for _ in range(2):
        model.train_on_batch(one(x), one(y))
    suffixes = [".h5"] * (release < (2, 15)) + [".keras"] * (release >= (2, 13))
    for suffix in suffixes:
        model.save(str(folder / (name + suffix)))
    if with_weights:
        model.save_weights(str(folder / (name + ".weights.h5")))
        (folder / (name + ".json")).write_text(model.to_json())
    predictions = model.predict(one(x), verbose=0)
    arrays = {"loss": np.ravel(model.evaluate(one(x), one(y), verbose=0))[0]}
    for key, values in ("x", x), ("y", y), ("prediction", predictions if len(y) > 1 else [predictions]):
        arrays.update({key + str(i): value for i, value in enumerate(values)})
    if not with_weights:
        model.train_on_batch(one(x), one(y))
        arrays.update({"trained" + str(i): value for i, value in enumerate(model.get_weights())})
    np.savez(str(folder / (name + ".npz")), **arrays)


def main():
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        since = {
            images: (2, 0),
            graph: (2, 0),
            sequences: (2, 0),
            preprocessing: (2, 6),
            masks: (3, 8),
            arguments: (3, 15),
        }
        for make, first in since.items():
            if release >= first:
                write(folder, make.__name__, *make(), with_weights=True)
        for name, optimizer in optimizers():
            write(folder, name, *trained_with(optimizer), with_weights=False)
        archive = Path(__file__).parent / "old_files" / f"keras-{version}.zip"
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=9) as out:
            for path in sorted(folder.iterdir()):
                out.write(path, path.name)


main()
