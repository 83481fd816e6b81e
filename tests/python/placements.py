"""What the tests of devices and replicas share."""

from dataclasses import dataclass

import keras
import numpy as np
import pytest


def random_floats(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def random_ids(count, *shape):
    return np.random.default_rng(shape).integers(0, count, shape, np.int32)


def on_replicas(count, device_type="xla-cpu"):
    return keras.distribution.DataParallel(devices=keras.distribution.list_devices(device_type)[:count]).scope()


@dataclass
class Run:
    change: np.ndarray
    history: dict


def trained(make_model, *data, **options):
    keras.utils.set_random_seed(0)
    model = make_model()
    before = np.concatenate([weight.ravel() for weight in model.get_weights()])
    history = model.fit(*data, verbose=0, **options).history
    return Run(np.concatenate([weight.ravel() for weight in model.get_weights()]) - before, history)


def expect_agreement(found, expected):
    assert np.linalg.norm(found.change - expected.change) < 1e-3 * np.linalg.norm(expected.change)
    assert found.history == {name: pytest.approx(values, rel=1e-4) for name, values in expected.history.items()}
