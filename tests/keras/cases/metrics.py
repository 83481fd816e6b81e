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
        classes = metrics.SparseCategoricalAccuracy(), metrics.SparseCategoricalCrossentropy()
        return ["accuracy", "sparse_top_k_categorical_accuracy", top_two, *classes]

    return measured(make, "sparse_categorical_crossentropy", "softmax", labels(CLASSES, rows=ROWS))


@case
def one_hot_rows():
    def make():
        return [
            "acc",
            metrics.CategoricalAccuracy(),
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


@case
def similarities():
    def make():
        variance = metrics.R2Score("variance_weighted_average", name="by_variance")
        correlations = metrics.CosineSimilarity(), metrics.PearsonCorrelation(), metrics.ConcordanceCorrelation()
        errors = metrics.LogCoshError(), metrics.Poisson()
        return [metrics.R2Score(), variance, metrics.R2Score(None, name="each"), *correlations, *errors]

    return measured(make, "mse", "softplus", numbers(4, rows=ROWS, low=0.5, high=3))


@case
def margins_and_f_scores():
    def make():
        scores = [metrics.F1Score(average, name=f"f1_{average}") for average in (None, "micro", "macro")]
        hinges = metrics.Hinge(), metrics.SquaredHinge(), metrics.CategoricalHinge()
        return [*scores, metrics.FBetaScore("weighted", 2.0, 0.2), *hinges, metrics.KLDivergence()]

    return measured(make, "categorical_crossentropy", "softmax", one_hot(4, rows=ROWS))


@case
def counts_and_operating_points():
    def make():
        return [
            metrics.TruePositives([0.3, 0.6]),
            metrics.TrueNegatives(),
            metrics.FalsePositives(0.4),
            metrics.FalseNegatives(),
            metrics.Precision([0.3, 0.5, 0.6]),
            metrics.Recall([0.4, 0.6], top_k=2),
            metrics.PrecisionAtRecall(0.6),
            metrics.RecallAtPrecision(0.5, 20, class_id=1),
            metrics.SensitivityAtSpecificity(0.3, 1),
            metrics.SpecificityAtSensitivity(0.7, 30),
            metrics.AUC(20, "PRGAIN"),
        ]

    return measured(make, "mse", "sigmoid", labels(2, 3, rows=ROWS))


def segmented(y, activation, loss, *scores):
    model = stack((5, 4), layers.Dense(3, activation), loss=loss, metrics=list(scores))
    return Case(model, numbers(5, 4, rows=ROWS), y, batch_size=16)


@case
def iou_of_class_numbers():
    scores = metrics.MeanIoU(3, sparse_y_pred=False), metrics.IoU(3, [0, 2], ignore_class=1, sparse_y_pred=False)
    return segmented(labels(3, 5, rows=ROWS), "softmax", "sparse_categorical_crossentropy", *scores)


@case
def iou_of_one_hot_rows():
    scores = metrics.OneHotMeanIoU(3), metrics.OneHotIoU(3, [1], ignore_class=2), metrics.BinaryIoU([1], 0.4)
    return segmented(one_hot(3, 5, rows=ROWS), "softmax", "categorical_crossentropy", *scores)


@case
def exact_accuracy():
    return measured(lambda: [metrics.Accuracy()], "mse", "relu", labels(2, 3, rows=ROWS))
