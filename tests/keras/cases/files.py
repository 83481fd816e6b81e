"""The shapes that a model's graph and its compile settings can take, in each kind of file."""

import keras
import numpy as np
from harness import Case, add, case, compiled, labels, numbers, one_hot, stack
from keras import layers


def dense(units=3, **options):
    return layers.Dense(units, "tanh", **options)


def block():
    inputs = keras.Input((3,))
    return keras.Model(inputs, dense()(layers.BatchNormalization()(dense(trainable=False)(inputs))))


def nested_and_shared():
    a, b = keras.Input((3,), name="a"), keras.Input((3,), name="b")
    shared, inner, pile = dense(), block(), keras.Sequential([dense(), dense()])
    joined = layers.Concatenate()([pile(inner(shared(a))), layers.Add()([pile(shared(b)), inner(b)])])
    model = keras.Model([a, b], [layers.Dense(2, name="size")(joined), layers.Dense(3, "softmax", name="kind")(joined)])
    return compiled(
        model,
        keras.optimizers.SGD(0.05, momentum=0.9),
        loss={"size": "mse", "kind": "sparse_categorical_crossentropy"},
        loss_weights={"size": 0.5, "kind": 2.0},
        metrics={"size": ["mae"], "kind": ["accuracy"]},
    )


for suffix in ".keras", ".h5", ".json", ".shards", ".folder":
    add(
        f"nested_and_shared_{suffix[1:]}",
        lambda suffix=suffix: Case(nested_and_shared(), y=[numbers(2), labels(3)], suffix=suffix),
    )


def adam_relay(suffix):
    """Five steps in Keras, five in Kerata and five in Keras again, against fifteen in Keras."""
    model = stack((5,), dense(4), layers.Dense(3, "softmax"))
    compiled(model, keras.optimizers.Adam(0.01), "categorical_crossentropy", metrics=["accuracy"])
    return Case(model, y=one_hot(3, rows=20), relay=True, suffix=suffix)


add("adam_relay", lambda: adam_relay(".keras"))
add("adam_relay_h5", lambda: adam_relay(".h5"))


@case
def learning_rate_changed_after_compile():
    model = stack((5,), dense(), optimizer="rmsprop")
    model.optimizer.learning_rate = 0.02
    return Case(model)


@case
def outputs_from_nested_models():
    inputs, inner_inputs = keras.Input((3,)), [keras.Input((3,)), keras.Input((3,))]
    pair = keras.Model(inner_inputs, [dense()(layers.Multiply()(inner_inputs)), dense()(inner_inputs[1])])
    _, second = pair([inputs, dense()(inputs)])
    outputs = [pair([second, inputs])[0], keras.Sequential([dense(2)])(second)]
    model = keras.Model(inputs, outputs)
    return Case(compiled(model, loss=["mse", "mae"], loss_weights=[1.0, 0.3], metrics=["mae", "mse"]))


@case
def models_in_a_sequential():
    return Case(stack((3,), block(), keras.Sequential([dense(), keras.Sequential([dense()])]), dense()))


@case
def frozen_base():
    base = block()
    base.trainable = False
    inputs = keras.Input((3,))
    return Case(keras.Model(inputs, dense()(base(dense()(inputs), training=False))))


@case
def layer_thawed_in_a_frozen_base():
    base = block()
    base.trainable = False
    base.layers[-1].trainable = True
    return Case(stack((3,), base, dense()))


@case
def dict_inputs_and_outputs():
    inputs = {"z": keras.Input((2,), name="z"), "a": keras.Input((3,), name="a")}
    joined = layers.Concatenate()([dense()(inputs["z"]), dense()(inputs["a"])])
    model = keras.Model(inputs, {"y": layers.Dense(1, name="y")(joined), "b": layers.Dense(2, name="b")(joined)})
    return Case(compiled(model, loss={"y": "mae", "b": "mse"}, loss_weights={"y": 2.0, "b": 1.0}, metrics={"y": "mse"}))


@case
def output_without_a_loss():
    inputs = keras.Input((3,))
    hidden = dense()(inputs)
    return Case(compiled(keras.Model(inputs, [dense(2)(hidden), hidden]), loss=["mse", None]), y=numbers(2))


@case
def call_arguments():
    words, mask = keras.Input((4,), dtype="int32"), keras.Input((4, 4), dtype="bool")
    hidden, *state = layers.LSTM(2, return_sequences=True, return_state=True)(layers.Embedding(5, 3)(words))
    attention = layers.MultiHeadAttention(1, 2)
    hidden = attention(query=hidden, value=dense()(hidden), key=dense()(hidden), attention_mask=mask)
    model = keras.Model([words, mask], layers.LSTM(2)(hidden, initial_state=state))
    return Case(model, [labels(5, 4), (labels(2, 4, 4) + np.eye(4)).astype(bool)])


@case
def operations():
    inputs = keras.Input((4,))
    hidden = dense(4)(inputs / 2.0)
    return Case(keras.Model(inputs, dense()(keras.ops.concatenate([1 - hidden * inputs, hidden[:, 1:]], axis=-1))))


@case
def unknown_sizes():
    model = stack((None, None, 2), layers.Conv2D(2, 3), layers.GlobalAveragePooling2D())
    return Case(model, numbers(5, 4, 2))


@case
def built_by_its_first_data():
    model = keras.Sequential([dense(), dense()])
    model(numbers(5))
    return Case(model)


@case
def short_last_batch_with_validation():
    model = stack((5,), dense(), layers.BatchNormalization(), metrics=["mae"], weighted_metrics=["mae"])
    return Case(model, sample_weight=numbers(low=0), epochs=2, batch_size=6, validation_split=0.25)


@case
def everything_refused_is_listed():
    inner = keras.Sequential([layers.BatchNormalization(name="hidden_away", dtype="float64")], name="inner")
    model = keras.Sequential(
        [keras.Input((4, 4, 3)), layers.Lambda(lambda x: x), inner, layers.Dense(2, dtype="float16")]
    )
    return Case(model, refused=("Lambda", "inner/hidden_away", "float64", "float16"))


def padded_words():
    return (1 + labels(4, 5)) * (np.arange(5) <= labels(5, 1)).astype("int32")


def masks_given_by_hand(suffix):
    """Each differs from the mask that the layer's input carries."""
    words = keras.Input((5,), dtype="int32")
    embedded = layers.Embedding(5, 3, mask_zero=True)(words)
    ends = [
        layers.GRU(2)(embedded, mask=words > 1),
        layers.SimpleRNN(2)(embedded, None, keras.ops.not_equal(words, 2)),
        layers.GlobalAveragePooling1D()(embedded, words < 5),
    ]
    return Case(keras.Model(words, layers.Concatenate()(ends)), padded_words(), suffix=suffix)


add("masks_given_by_hand", lambda: masks_given_by_hand(".keras"))
add("masks_given_by_hand_json", lambda: masks_given_by_hand(".json"))


@case
def masks_for_some_inputs_of_a_nested_model():
    sequences = [keras.Input((5, 2)), keras.Input((5, 2))]
    pair = keras.Model(sequences, layers.Concatenate()([layers.SimpleRNN(2)(x) for x in sequences]))
    words, x = keras.Input((5,), dtype="int32"), keras.Input((5, 2))
    outputs = [pair([x, x * 2.0], mask=[None, words > 0]), pair([x * 3.0, x], mask=[words > 1, None])]
    return Case(keras.Model([words, x], layers.Add()(outputs)), [padded_words(), numbers(5, 2)])


@case
def constant_mask_is_refused():
    inputs = keras.Input((3, 2))
    attended = layers.MultiHeadAttention(1, 2)(inputs, inputs, attention_mask=np.tri(3, dtype=bool)[None])
    return Case(keras.Model(inputs, attended), refused=("attention_mask", "constant"))


@case
def operation_in_h5_is_not_the_layer_of_its_name():
    """The operation drops the mask, which the layer Add would pass on."""
    words = keras.Input((5,), dtype="int32")
    embedded = layers.Embedding(5, 3, mask_zero=True)(words)
    pooled = layers.GlobalAveragePooling1D()(embedded + keras.ops.relu(dense()(embedded)))
    return Case(keras.Model(words, pooled), padded_words(), suffix=".h5")


@case
def nested_model_called_with_a_dict():
    inner_inputs = [keras.Input((3,), name="z"), keras.Input((3,), name="a")]
    inner = keras.Model(inner_inputs, layers.Subtract()([dense()(x) for x in inner_inputs]))
    inputs = keras.Input((3,))
    return Case(keras.Model(inputs, inner({"a": dense()(inputs), "z": inputs})))


@case
def nested_model_that_was_trained_by_itself():
    base = compiled(block(), keras.optimizers.Adam(), metrics=["mae"])
    base.train_on_batch(numbers(3), numbers(3))
    return Case(stack((3,), base, dense()))


@case
def layer_thawed_in_a_frozen_base_h5():
    base = keras.Sequential([keras.Input((3,)), dense(), layers.BatchNormalization(), dense()])
    base.trainable = False
    base.layers[-1].trainable = True
    return Case(stack((3,), base, dense()), suffix=".h5")


@case
def inputs_of_other_types():
    inputs = [keras.Input((3,), dtype=dtype) for dtype in ("float16", "int16", "float32")]
    floats = [inputs[0], keras.ops.cast(inputs[1], "float32") / 100, keras.ops.square(inputs[2]) / 1e10]
    model = keras.Model(inputs, layers.Add()([dense()(x) for x in floats]))
    return Case(model, [numbers(3), labels(200, 3), labels(100_000, 3)])


@case
def own_classes_with_built_in_names_are_refused():
    class Flatten(layers.Layer):
        def call(self, x):
            return x[:, ::-1]

    class NonNeg(keras.constraints.Constraint):
        def __call__(self, w):
            return keras.ops.abs(w)

    def elu(x):
        return keras.ops.elu(x, 0.1)

    model = stack((3,), Flatten(), layers.Dense(2, elu), dense(kernel_constraint=NonNeg()))
    return Case(model, refused=(">Flatten", ">elu", ">NonNeg"))
