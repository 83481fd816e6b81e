"""Naming devices, where operations and steps run, and workers."""

import contextlib
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import keras
import numpy as np
import pytest
from keras import distribution, layers, ops
from placements import expect_agreement, on_replicas, random_floats, trained

from keras_kerata.src import devices

X, Y = random_floats(20, 3), random_floats(20, 2)


def make_model():
    model = keras.Sequential([keras.Input((3,)), layers.Dense(4, "tanh"), layers.Dropout(0.2), layers.Dense(2)])
    model.compile(keras.optimizers.SGD(0.1), "mse")
    return model


def home_of(variable):
    """Unlike the device of `variable.value`, this is where the last step left it."""
    return variable.handle.device


@pytest.fixture(autouse=True)
def on_the_cpu_by_default():
    devices.use("cpu")
    yield
    devices.use("cpu")


@pytest.fixture
def start_worker(tmp_path, monkeypatch):
    monkeypatch.setenv("KERATA_CREDENTIALS", str(tmp_path / "keys/client.pem"))
    serve = [
        Path(os.environ["KERATA_TEST_BUILD"]) / "bin/kerata",
        "serve",
        "--json",
        "--credentials",
        tmp_path / "keys",
    ]
    with contextlib.ExitStack() as workers:

        def start(device, listen="127.0.0.1:0"):
            worker = subprocess.Popen([*serve, "--device", device, "--listen", listen], stdout=subprocess.PIPE)
            workers.enter_context(worker)
            workers.callback(worker.kill)
            return worker, json.loads(worker.stdout.readline())["address"]

        yield start


def test_devices_are_listed_by_type():
    assert distribution.list_devices() == distribution.list_devices("CPU") == ["cpu:0"]
    assert distribution.list_devices("xla-cpu") == [f"xla_cpu:{index}" for index in range(8)]
    devices.use("xla-cpu", 3)
    assert (distribution.get_device_count(), distribution.get_device_count("xla-cpu")) == (3, 8)
    assert distribution.DataParallel().num_model_replicas == 3


def test_a_device_that_is_not_there_is_an_error_that_lists_the_others():
    with pytest.raises(ValueError, match=r"xla-cpu has 8 device.*found are /CPU:0"):
        keras.device("xla-cpu:8")
    with pytest.raises(RuntimeError, match="the types are cpu, tpu, gpu, xla-cpu"):
        distribution.list_devices("npu")
    with pytest.raises(ValueError, match="name of a device"):
        keras.device(0)
    with pytest.raises(ValueError, match="9 replicas were asked for"):
        devices.use("xla-cpu", 9)


@pytest.mark.parametrize(("names", "cause"), [(["cpu:0", "xla_cpu:0"], "of one type"), (["xla_cpu:1"] * 2, "twice")])
def test_a_mesh_must_be_of_like_and_distinct_devices(names, cause):
    with distribution.DataParallel(devices=names).scope(), pytest.raises(ValueError, match=cause):
        make_model().fit(X, Y, verbose=0)


def test_what_kerata_lacks_is_refused_by_name():
    layout_map = distribution.LayoutMap(distribution.DeviceMesh((1, 1), ["batch", "model"]))
    with pytest.raises(NotImplementedError, match="ModelParallel"):
        distribution.set_distribution(distribution.ModelParallel(layout_map=layout_map))
    assert distribution.distribution() is None
    with pytest.raises(NotImplementedError, match="several processes"):
        distribution.initialize(num_processes=2, process_id=0)


def test_a_step_runs_in_the_scope_else_on_the_mesh_else_by_default():
    model = make_model()

    def home_after_a_step():
        model.train_on_batch(X, Y)
        return home_of(model.weights[0])

    devices.use("xla-cpu", 1)
    assert home_after_a_step() == "/XLA_CPU:0"
    with distribution.DataParallel(devices=["xla_cpu:6", "xla_cpu:2"]).scope():
        assert home_after_a_step() == "/XLA_CPU:6"
        with keras.device("cpu:0"):
            assert home_after_a_step() == "/CPU:0"


def test_a_step_that_is_not_compiled_takes_the_first_device():
    model = keras.Sequential([keras.Input((3,)), layers.Dense(2)])
    model.compile(run_eagerly=True)
    with distribution.DataParallel(devices=["xla_cpu:6", "xla_cpu:2"]).scope():
        model.predict_on_batch(X)
    assert home_of(model.weights[0]) == "/XLA_CPU:6"


def test_eager_operations_stay_on_the_host_unless_a_device_is_asked_for():
    devices.use("xla-cpu", 1)
    model = make_model()
    kernel = model.weights[0]
    assert home_of(kernel) == "/CPU:0"
    model.train_on_batch(X, Y)
    assert (model(X).device, (kernel * 2).device, home_of(kernel)) == ("/CPU:0", "/CPU:0", "/XLA_CPU:0")
    with keras.device("xla-cpu:1"):
        doubled = kernel * 2
    assert (doubled.device, home_of(kernel)) == ("/XLA_CPU:1", "/XLA_CPU:1")
    np.testing.assert_array_equal(doubled, kernel.numpy() * 2)


@pytest.mark.parametrize(("device", "replicas"), [("cpu", 1), ("xla-cpu", 8)])
def test_a_worker_trains_as_the_cpu_does(start_worker, device, replicas):
    _, address = start_worker(device)
    expected = trained(make_model, X, Y, batch_size=10, epochs=2)
    assert distribution.get_device_count(address) == replicas
    with on_replicas(replicas, address):
        expect_agreement(trained(make_model, X, Y, batch_size=10, epochs=2), expected)


def test_the_default_is_the_worker_that_the_environment_names(start_worker, monkeypatch):
    monkeypatch.setenv("KERATA_CLUSTER", start_worker("cpu")[1])
    monkeypatch.setattr(devices, "_default", None)
    (name,) = distribution.list_devices()
    assert re.fullmatch(r"job:worker/replica:0/task:\d+/device:cpu:0", name)
    with keras.device(name):
        assert ops.ones(2).device.startswith("/job:worker")


def test_a_worker_that_dies_is_an_error_and_a_new_one_is_found(start_worker):
    worker, address = start_worker("cpu")
    devices.use(address)
    model = make_model()
    kill = keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: (worker.kill(), worker.wait()))
    with pytest.raises(RuntimeError, match=f"lost the worker at {address}"):
        model.fit(X, Y, epochs=3, verbose=0, callbacks=[kill])
    with pytest.raises(RuntimeError, match=f"lost the worker at {address}"):
        model.get_weights()

    start_worker("cpu", address.removeprefix("grpc://"))
    model = make_model()
    model.fit(X, Y, verbose=0)
    assert home_of(model.weights[0]).startswith("/job:worker")


@pytest.mark.parametrize("remote", [False, True])
def test_ctrl_c_ends_a_loop_on_replicas_and_keeps_the_weights(start_worker, remote):
    class Endless(keras.Model):
        def call(self, x):
            return x * ops.while_loop(lambda i: i < self.limit, lambda i: i + 1, ops.zeros(()))

    model = Endless()
    model.limit = model.add_weight((), "ones", trainable=False)
    with on_replicas(2, start_worker("xla-cpu")[1] if remote else "xla-cpu"):
        np.testing.assert_array_equal(model.predict_on_batch(X), X)
        model.limit.assign(np.inf)
        earlier = signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        with pytest.raises(KeyboardInterrupt):
            model.predict_on_batch(X)
        signal.signal(signal.SIGALRM, earlier)
        model.limit.assign(2)
        np.testing.assert_array_equal(model.predict_on_batch(X), 2 * X)
