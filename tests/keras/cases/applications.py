"""Whole networks from keras.applications, untrained, on small images."""

import keras
import numpy as np
from harness import Case, add, compiled, labels, numbers

CLASSES, ROWS = 10, 4


def one_step(application):
    # Inception shrinks its images most, and statistics over four numbers would magnify rounding.
    shape = (139, 139, 3) if application.__name__.startswith("Inception") else (80, 80, 3)
    # Logits, since JAX clips the probability of a confident mistake.
    model = application(weights=None, input_shape=shape, classes=CLASSES, classifier_activation=None)
    scales_inputs = any(type(layer).__name__ in ("Rescaling", "Normalization") for layer in model._flatten_layers())

    def images():
        """Each has a colour of its own, which outlasts the pooling."""
        pixels = (numbers(*shape, rows=ROWS) + numbers(1, 1, 3, rows=ROWS)) / 2
        return (pixels + 1) * 127 if scales_inputs else pixels

    x = images()
    for layer in model.layers:
        if isinstance(layer, keras.layers.Dropout):
            layer.rate = 0.0
        if application is keras.applications.VGG16 and hasattr(layer, "kernel"):  # It has no normalization.
            layer.kernel.assign(layer.kernel * 1.4)
    # With the initial moving statistics, the signal dies out or blows up, and every image gets the same prediction.
    normalizations = [layer for layer in model.layers if isinstance(layer, keras.layers.BatchNormalization)]
    momentums = [layer.momentum for layer in normalizations]
    for layer in normalizations:
        layer.momentum = 0.0
        if layer.name.endswith("_3_bn"):  # ResNet's usual start, with quiet branches, magnifies rounding far less.
            layer.gamma.assign(np.full(layer.gamma.shape, 0.2, "float32"))
    model(np.concatenate([x, images(), images()]), training=True)
    for layer, momentum in zip(normalizations, momentums, strict=True):
        layer.momentum = momentum
    assert np.std(model.predict(x, ROWS, verbose=0), axis=0).mean() > 1e-3
    compiled(model, keras.optimizers.SGD(1e-4), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    return Case(
        model,
        x,
        labels(CLASSES, rows=ROWS),
        batch_size=ROWS,
        jitter=0,
        head=next(layer.name for layer in reversed(model.layers) if layer.weights),
    )


FAMILIES = (
    *("ConvNeXtTiny", "DenseNet121", "EfficientNetB0", "EfficientNetV2B0", "InceptionResNetV2", "InceptionV3"),
    *("MobileNet", "MobileNetV2", "MobileNetV3Small", "NASNetMobile", "ResNet50", "ResNet50V2", "VGG16", "Xception"),
)
for family in FAMILIES:
    add(family, lambda family=family: one_step(getattr(keras.applications, family)), slow=True)
