"""Whole networks from keras.applications, untrained, on small images."""

import keras
import numpy as np
from harness import Case, compiled, labels, numbers, slow_case

SHAPE, CLASSES, ROWS = (64, 64, 3), 10, 4


def one_step(application):
    model = application(weights=None, input_shape=SHAPE, classes=CLASSES)
    x = numbers(*SHAPE, rows=ROWS)
    # With the initial moving statistics, the signal dies out or blows up, and every image gets the same prediction.
    normalizations = [layer for layer in model.layers if isinstance(layer, keras.layers.BatchNormalization)]
    momentums = [layer.momentum for layer in normalizations]
    for layer in normalizations:
        layer.momentum = 0.0
        if layer.name.endswith("_3_bn"):  # ResNet's usual start, with quiet branches, magnifies rounding far less.
            layer.gamma.assign(np.full(layer.gamma.shape, 0.2, "float32"))
    model(numbers(*SHAPE, rows=ROWS), training=True)
    for layer, momentum in zip(normalizations, momentums, strict=True):
        layer.momentum = momentum
    assert np.std(model.predict(x, ROWS, verbose=0), axis=0).mean() > 1e-3
    compiled(model, keras.optimizers.SGD(1e-4), "sparse_categorical_crossentropy")
    return Case(model, x, labels(CLASSES, rows=ROWS), batch_size=ROWS, jitter=0, head="predictions")


@slow_case
def resnet50():
    return one_step(keras.applications.ResNet50)


@slow_case
def mobilenet_v2():
    return one_step(keras.applications.MobileNetV2)
