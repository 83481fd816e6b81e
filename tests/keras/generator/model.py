"""Draws a whole model: the steps, nested models among them, its outputs with their losses, and the data."""

import importlib
import math
from pathlib import Path

import keras
import numpy as np
from harness import Case
from keras import layers, losses

from generator.graph import ROWS, Graph, Value, concrete
from generator.layer_steps import maybe_mask
from generator.steps import step, walk

for family in sorted(Path(__file__).parent.glob("*_steps.py")):
    importlib.import_module(f"generator.{family.stem}")  # That registers its steps.


@step(3, any_length=True)
def nested(g, v):
    inner = Graph(None, outer=g)
    x = keras.Input(v.shape)
    given_mask = maybe_mask(g, v)
    if g.chance(0.3):
        parts = [inner.dense(g.width(), "tanh"), inner.layer(layers.BatchNormalization, epsilon=0.1), inner.dense(2)]
        model, masked = keras.Sequential([x, *parts[: g.pick(1, 2, 3)]]), v.masked or bool(given_mask)
    else:
        y = walk(inner, Value(x, v.masked or bool(given_mask)), g.pick(1, 2))
        model, masked = keras.Model([x, *inner.inputs] if inner.inputs else x, y.tensor), y.masked
    if g.chance(0.25):
        model.trainable = False
        model.layers[-1].trainable = g.chance(0.3)
    arguments = g.training(required=inner.states_training)
    if given_mask:
        arguments["mask"] = [given_mask["mask"], *[None] * len(inner.inputs)] if inner.inputs else given_mask["mask"]

    def run(v):
        x = v.tensor * 1.0 if given_mask else v.tensor  # Keras puts the mask on the very tensor that it is given.
        return Value(model([x, *inner.arguments] if inner.inputs else x, **arguments), masked)

    return run


@step(1, any_length=True)
def nested_with_two_outputs(g, v):
    """No layer is used both in a nested model and outside it: Keras 3.16.0 cannot load its own file of that."""
    x = keras.Input(v.shape)
    hidden = g.dense(v.shape[-1], "tanh")(x)
    model = keras.Model(x, [g.dense(v.shape[-1])(hidden), hidden])
    merge = layers.Subtract() if g.chance(0.5) else layers.Multiply()
    return lambda v: Value(merge(model(v.tensor)), v.masked)


def head(g, v):
    """An output, its loss and its targets."""
    leading, units = (ROWS, *concrete(v.shape[:-1])), g.width()
    reduction = g.pick(*["sum_over_batch_size"] * 4, "sum", "mean_with_sample_weight")
    kind = g.pick("values", "values", "positive", "binary", "one-hot", "sparse")
    if kind == "values":
        y = v.tensor if g.chance(0.3) and v.tensor not in g.inputs else g.dense(units)(v.tensor)
        loss = g.pick(losses.MeanSquaredError, losses.MeanAbsoluteError, losses.Huber, losses.LogCosh)
        return y, loss(reduction=reduction), g.uniform((*leading, y.shape[-1]))

    # Keras on JAX clips probabilities, where Kerata uses the logits, so these stay far from 0 and 1.
    x, logits = layers.Activation("softsign")(v.tensor), kind != "positive" and g.chance(0.5)
    activation = None if logits else {"positive": "softplus", "binary": "sigmoid"}.get(kind, "softmax")
    y = g.dense(units, activation)(x) if g.chance(0.7) else layers.Activation(activation)(g.dense(units)(x))
    if kind == "positive":
        kinds = losses.Poisson, losses.MeanSquaredLogarithmicError, losses.KLDivergence
        return y, g.pick(*kinds)(reduction=reduction), g.uniform((*leading, units), 0.1, 1)
    options, labels = {"from_logits": logits, "reduction": reduction}, g.numbers.integers(0, units, leading)
    if kind == "sparse":
        return y, losses.SparseCategoricalCrossentropy(**options), labels.astype("int32")
    loss = losses.BinaryCrossentropy if kind == "binary" else losses.CategoricalCrossentropy
    return y, loss(label_smoothing=g.pick(0.0, 0.2), **options), np.eye(units, dtype="float32")[labels]


def leaves(model):
    """Its layers, with those of each nested model in that model's place."""
    return [leaf for layer in model.layers for leaf in (leaves(layer) if isinstance(layer, keras.Model) else [layer])]


def freeze_fully(model):
    """In Keras 3.16.0, attention that is frozen before it is built goes on training until it is frozen again."""
    for layer in leaves(model):
        if not layer.trainable:
            layer.trainable = False


def set_weights(g, model):
    """Values that keep every layer's outputs near 1. Normalization is left alone, since Keras copies its weights."""
    for weight in (w for layer in leaves(model) if not isinstance(layer, layers.Normalization) for w in layer.weights):
        spread = 1.5 / math.sqrt(math.prod(weight.shape[:-1])) if "kernel" in weight.name else 0.5
        weight.assign(g.uniform(weight.shape) * spread + ("gamma" in weight.name or "variance" in weight.name))


def draw(seed):
    """A compiled model with its data. Any string is a seed."""
    g = Graph(seed)
    length = g.pick(3, 4, 5)
    shapes = [(), (), (length,), (length,), (length,), (None,), (length, g.pick(3, 4)), (length, g.pick(3, 4))]
    first = g.source((*g.pick(*shapes), g.width()))
    if g.chance(0.7):  # Weights before the steps make training depend on the gradients of their inputs.
        first = Value(g.dense(g.width())(first.tensor), first.masked)
    last = walk(g, first, g.pick(2, 3, 3, 4))
    ends = [last, g.pick(*g.values)] if g.chance(0.25) else [last]
    outputs, chosen, targets = zip(*(head(g, end) for end in ends), strict=True)

    model = keras.Model(g.inputs if len(g.inputs) > 1 else g.inputs[0], list(outputs) if ends[1:] else outputs[0])
    freeze_fully(model)
    set_weights(g, model)
    loss_weights = [1.0, 0.3] if ends[1:] and g.chance(0.5) else None
    model.compile(keras.optimizers.SGD(0.1), list(chosen) if ends[1:] else chosen[0], loss_weights=loss_weights)
    leading = {(ROWS, *concrete(end.shape[:-1])) for end in ends}
    sample_weight = g.uniform(leading.pop(), 0, 2) if len(leading) == 1 and g.chance(0.3) else None
    return Case(model, g.arguments, list(targets), g.pick(ROWS, ROWS + 2), sample_weight=sample_weight)
