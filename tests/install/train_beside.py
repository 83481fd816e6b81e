"""train_beside.py MODULE before|after [WORKER]: trains in a process that also uses MODULE, and prints the losses."""

import importlib
import json
import os
import sys

name, order, *worker = sys.argv[1:]
if order == "after":
    importlib.import_module("keras_kerata._native")
other = importlib.import_module(name)

import keras  # noqa: E402
import numpy as np  # noqa: E402

from keras_kerata import InputError  # noqa: E402
from keras_kerata.src import devices  # noqa: E402


def use_other():
    """Each reaches its own copy of a library that the wheel has too."""
    images, kernel = np.ones((1, 4, 4, 4), "float32"), np.ones((4, 4, 4, 1), "float32")
    if name == "numpy":
        return np.fft.fft(images.ravel())[0].real
    if name == "h5py":
        with other.File(f"{os.getpid()}.h5", "w") as file:
            return file.create_dataset("images", data=images, compression="gzip")[:].sum()
    if name == "ssl":
        assert other.create_default_context().get_ciphers()
        return len(other.RAND_bytes(64))
    if name == "grpc":
        server = other.server(importlib.import_module("concurrent.futures").ThreadPoolExecutor(1))
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        other.channel_ready_future(other.insecure_channel(f"127.0.0.1:{port}")).result(timeout=60)
        server.stop(None).wait()
        return 64
    if name == "jax":
        return other.jit(other.numpy.sum)(images)
    if name == "torch":
        return other.conv2d(other.tensor(images), other.tensor(kernel.T.copy())).item()
    return other.function(other.nn.conv2d)(images, kernel, 1, "VALID").numpy().item()


def losses():
    keras.utils.set_random_seed(0)
    x = np.random.default_rng(0).normal(size=(64, 8, 8, 3)).astype("float32")
    layers = [keras.layers.Conv2D(8, 3, activation="relu"), keras.layers.Flatten(), keras.layers.Dense(1)]
    model = keras.Sequential([keras.Input((8, 8, 3)), *layers])
    model.compile("adam", "mse")
    return model.fit(x, x[:, 2, 2, :1], batch_size=8, epochs=8, verbose=0).history["loss"]


assert keras.backend.backend() == "kerata"
assert use_other() == 64
runs = []
for device in ["cpu", *worker]:
    devices.use(device)
    runs.append(losses())
try:
    keras.ops.matmul(np.ones((2, 3)), np.ones((2, 3)))
except InputError:
    assert use_other() == 64
    print(json.dumps(runs))
