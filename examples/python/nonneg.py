"""A regression whose hidden kernels never go negative, on a worker. Run it with `python -m keras_kerata`."""

import argparse

import keras
import numpy as np
from keras import layers

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("table", help="an .npz file that holds x, with 57 columns, and y, with 3")
parser.add_argument("--worker", default="grpc://localhost", help="where `kerata serve` listens")
parser.add_argument("--epochs", type=int, default=5)
options = parser.parse_args()
table = np.load(options.table)

devices = keras.distribution.list_devices(options.worker)
keras.distribution.set_distribution(keras.distribution.DataParallel(devices=devices))
print("Devices:", *devices)

hidden = [layers.Dense(units, "relu", kernel_constraint="non_neg") for units in (60, 100, 50)]
model = keras.Sequential([keras.Input((57,)), layers.Dense(57), *hidden, layers.Dense(3)])
model.compile("adam", "mean_squared_error")
model.fit(table["x"], table["y"], batch_size=32, epochs=options.epochs)

print("Least constrained weight:", min(layer.get_weights()[0].min() for layer in hidden))
