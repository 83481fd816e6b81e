"""Every loss, with weights and masks. Batches of five leave a short last one."""

import keras
import numpy as np
from harness import Case, add, case, compiled, labels, numbers, one_hot, stack
from keras import layers, losses, metrics

CLASSES = 3


def scored_by(loss, y, activation=None, units=CLASSES, **options):
    model = stack((4,), layers.Dense(units, activation), loss=loss)
    return Case(model, y=y, batch_size=5, **options)


def weights(*shape):
    return numbers(*shape, low=0, high=3)


def amounts():
    return numbers(CLASSES, low=0.5, high=3)


for name in "mse", "mae", "mape", "msle", "log_cosh", "poisson":
    add(name, lambda name=name: scored_by(name, amounts() * (30 if name == "mape" else 1), "softplus"))

add("huber", lambda: scored_by(losses.Huber(delta=0.5), numbers(CLASSES)))
add("kl_divergence", lambda: scored_by(losses.KLDivergence(), one_hot(CLASSES), "softmax"))
add("function", lambda: scored_by(losses.mean_absolute_error, numbers(CLASSES)))

CROSSENTROPIES = {
    "binary": (losses.BinaryCrossentropy, "sigmoid", lambda: labels(2, CLASSES)),
    "categorical": (losses.CategoricalCrossentropy, "softmax", lambda: one_hot(CLASSES)),
    "sparse": (losses.SparseCategoricalCrossentropy, "softmax", lambda: labels(CLASSES)),
}


def crossentropy(kind, from_logits, label_smoothing):
    loss, activation, targets = CROSSENTROPIES[kind]
    return scored_by(
        loss(from_logits=from_logits, label_smoothing=label_smoothing), targets(), None if from_logits else activation
    )


for kind in CROSSENTROPIES:
    add(f"{kind}_crossentropy", lambda kind=kind: crossentropy(kind, False, 0.0))
    add(f"{kind}_crossentropy_from_logits", lambda kind=kind: crossentropy(kind, True, 0.0))
    add(f"{kind}_crossentropy_smoothed", lambda kind=kind: crossentropy(kind, kind != "categorical", 0.2))


@case
def scores_that_do_not_add_up_to_one():
    return scored_by("sparse_categorical_crossentropy", labels(CLASSES, 1), "sigmoid")


for reduction in "sum_over_batch_size", "sum", "mean_with_sample_weight":
    add(
        f"sample_weight_{reduction}",
        lambda how=reduction: scored_by(losses.MeanSquaredError(how), numbers(CLASSES), sample_weight=weights()),
    )


@case
def class_weight_of_class_numbers():
    return scored_by("sparse_categorical_crossentropy", labels(CLASSES), "softmax", class_weight={0: 3.0, 2: 0.25})


@case
def class_weight_of_one_hot_rows():
    return scored_by("categorical_crossentropy", one_hot(CLASSES), "softmax", class_weight={0: 3.0, 1: 0.5, 2: 1.0})


@case
def class_weight_of_a_vector_of_answers():
    return scored_by("binary_crossentropy", labels(2), "sigmoid", units=1, class_weight={0: 0.5, 1: 4.0})


def tagger(mask_zero, sample_weight, **options):
    model = stack(
        (6,),
        layers.Embedding(7, 4, mask_zero=mask_zero),
        layers.Dense(CLASSES, "softmax"),
        dtype="int32",
        loss="sparse_categorical_crossentropy",
        **options,
    )
    tokens = (labels(6, 6) + 1) * (np.arange(6) <= labels(6, 1))
    return Case(model, tokens.astype("int32"), labels(CLASSES, 6), batch_size=5, sample_weight=sample_weight)


METRICS = {"metrics": ["accuracy"], "weighted_metrics": ["sparse_categorical_crossentropy"]}

add("time_steps_with_weights", lambda: tagger(False, weights(6), **METRICS))
add("masked_time_steps", lambda: tagger(True, None))
add("masked_time_steps_with_weights", lambda: tagger(True, weights(6)))


@case
def masked_metrics():
    """Keras on JAX hands the mask to the metrics only when it evaluates, so only the held-out rows have padding."""
    padded = tagger(True, weights(6), **METRICS)
    padded.x[:6] = labels(6, 6, rows=6) + 1
    padded.validation_split = 0.5
    return padded


def ignoring(ignored, loss):
    scores = ["accuracy", metrics.SparseCategoricalCrossentropy(ignore_class=ignored)]
    model = stack((6, 4), layers.Dense(CLASSES, "softmax"), loss=loss(ignore_class=ignored), metrics=scores)
    return Case(model, y=np.where(labels(3, 6) == 0, ignored, labels(CLASSES, 6)).astype("int32"), batch_size=5)


for ignored in 255, 0:
    add(f"ignore_class_{ignored}", lambda ignored=ignored: ignoring(ignored, losses.SparseCategoricalCrossentropy))
add("focal_ignore_class", lambda: ignoring(-1, losses.SparseCategoricalFocalCrossentropy))


def several(*outputs):
    """A model with an output for each (loss, activation, targets). Each loss is logged, and so compared, by itself."""
    x = keras.Input((4,))
    model = keras.Model(x, [layers.Dense(CLASSES, activation)(x) for _, activation, _ in outputs])
    return Case(compiled(model, loss=[loss for loss, _, _ in outputs]), y=[y for _, _, y in outputs], batch_size=5)


@case
def margins():
    return several(
        ("hinge", None, labels(2, CLASSES)),
        (losses.SquaredHinge(), None, labels(3, CLASSES) - 1),
        (losses.CategoricalHinge(), None, one_hot(CLASSES)),
        (losses.CosineSimilarity(), None, numbers(CLASSES)),
    )


@case
def focal():
    return several(
        ("binary_focal_crossentropy", "sigmoid", labels(2, CLASSES)),
        (losses.BinaryFocalCrossentropy(True, 0.3, 1.5, True, 0.1), None, labels(2, CLASSES)),
        (losses.CategoricalFocalCrossentropy([0.2, 0.5, 0.9], 1.5, label_smoothing=0.1), "softmax", one_hot(CLASSES)),
        (losses.SparseCategoricalFocalCrossentropy(0.6, from_logits=True), None, labels(CLASSES)),
        (losses.CategoricalGeneralizedCrossEntropy(0.7), "softmax", labels(CLASSES)),
    )


@case
def overlaps():
    return several(
        (losses.Dice(), "sigmoid", labels(2, CLASSES)),
        (losses.Dice(axis=1), "sigmoid", labels(2, CLASSES)),
        (losses.Tversky(0.3, 0.8), "sigmoid", labels(2, CLASSES)),
    )


@case
def circle():
    model = stack((4,), layers.Dense(3), layers.UnitNormalization(), loss=losses.Circle(gamma=4.0, margin=0.3))
    return Case(model, y=labels(3), batch_size=7)


@case
def ctc():
    y = (labels(3, 3) + 1) * (np.arange(3) <= labels(3, 1))
    return Case(stack((7, 2), layers.Dense(4), loss="ctc"), y=y.astype("int32"), batch_size=5)
