"""A program with two calls of `fit`, to be killed. `python resumable.py [SEED]` writes result.npz where it is run."""

import sys

import keras
import numpy as np
from keras import callbacks, layers

import keras_kerata

if len(sys.argv) > 1:
    keras.utils.set_random_seed(int(sys.argv[1]))
rows = np.random.default_rng(0)
x, y = rows.standard_normal((1100, 100)), rows.integers(0, 3, 1100)
noise = layers.Lambda(lambda x: x + 0.1 * keras.random.normal((16,)))
hidden = layers.Dense(16, "relu"), noise, layers.BatchNormalization(), layers.Dropout(0.3)
model = keras.Sequential([keras.Input((100,)), *hidden, layers.Dense(3, "softmax")])
print("ready", flush=True)
result = {}
for optimizer in ("adam", "rmsprop"):
    model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"])
    others = [
        callbacks.ReduceLROnPlateau(patience=2),
        callbacks.EarlyStopping(patience=6, restore_best_weights=True),
        callbacks.CSVLogger(f"{optimizer}.csv"),
    ]
    backup = keras_kerata.BackupAndRestore(save_freq=17, delete_checkpoint=False)
    history = model.fit(x, y, batch_size=16, epochs=12, validation_split=0.1, verbose=2, callbacks=[backup, *others])
    result |= {f"{optimizer} {name}": values for name, values in history.history.items()}
    result[f"{optimizer} log"] = np.fromfile(f"{optimizer}.csv", np.uint8)
np.savez("result.npz", *model.get_weights(), **result)
