"""Every metric, plain and weighted, over batches of uneven size."""

from harness import Case, add, case, labels, numbers, one_hot, stack
from keras import layers, metrics

ROWS = 45
CLASSES = 7


def measured(make, loss, activation, y):
    units = CLASSES if loss.startswith("sparse") else y.reshape(ROWS, -1).shape[1]
    model = stack((4,), layers.Dense(units, activation), loss=loss, metrics=make(), weighted_metrics=make())
    x, weights = numbers(4, rows=ROWS, low=-2, high=2), numbers(rows=ROWS, low=0, high=3)
    return Case(model, x, y, batch_size=16, sample_weight=weights)


@case
def regression():
    def make():
        return ["mae", "mse", "mape", "msle", metrics.RootMeanSquaredError()]

    return measured(make, "mse", "softplus", numbers(2, rows=ROWS, low=0.5, high=3))


@case
def class_numbers():
    def make():
        top_two = metrics.SparseTopKCategoricalAccuracy(2, name="top_two")
        return ["accuracy", "sparse_top_k_categorical_accuracy", top_two, metrics.SparseCategoricalCrossentropy()]

    return measured(make, "sparse_categorical_crossentropy", "softmax", labels(CLASSES, rows=ROWS))


@case
def one_hot_rows():
    def make():
        return [
            "acc",
            metrics.TopKCategoricalAccuracy(3),
            metrics.CategoricalCrossentropy(label_smoothing=0.1),
            metrics.Precision(top_k=2, name="top_two_precision"),
            metrics.Recall(top_k=3, thresholds=0.2, name="confident_recall"),
            metrics.Precision(thresholds=0.1, class_id=2, name="precision_of_one_class"),
        ]

    return measured(make, "categorical_crossentropy", "softmax", one_hot(CLASSES, rows=ROWS))


@case
def answers():
    def make():
        return [
            "accuracy",
            metrics.BinaryAccuracy(threshold=0.7),
            metrics.BinaryCrossentropy(),
            metrics.Precision(name="precision"),
            metrics.Recall(0.3, name="recall"),
            metrics.AUC(name="auc"),
        ]

    return measured(make, "binary_crossentropy", "sigmoid", labels(2, 1, rows=ROWS))


AREAS = {
    "auc_curves": {
        "pr": {"curve": "PR"},
        "pr_minoring": {"curve": "PR", "summation_method": "minoring", "num_thresholds": 20},
        "roc_majoring": {"summation_method": "majoring", "num_thresholds": 10},
        "given_thresholds": {"thresholds": [0.6, 0.2, 0.45]},
    },
    "auc_labels": {
        "by_label": {"multi_label": True, "num_labels": 3},
        "weighted_labels": {"multi_label": True, "num_labels": 3, "curve": "PR", "label_weights": [1.0, 0.5, 3.0]},
        "weighted_labels_together": {"label_weights": [1.0, 0.5, 3.0]},
    },
    "auc_from_logits": {"auc": {"from_logits": True, "num_thresholds": 12}},
}


def areas(options, activation):
    def make():
        return [metrics.AUC(name=name, **given) for name, given in options.items()]

    return measured(make, "mse", activation, labels(2, 3, rows=ROWS))


for name, options in AREAS.items():
    add(name, lambda name=name, options=options: areas(options, None if "logits" in name else "sigmoid"))
