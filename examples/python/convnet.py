"""Two convolutions, fed from an endless shuffled stream. Run it with `python -m keras_kerata`."""

from collections.abc import Iterator

import digits
import keras
import numpy as np
from keras import layers

BATCH_SIZE = 200
options = digits.parser(__doc__).parse_args()
train, test = digits.load(options.data, (28, 28, 1))
steps = max(1, len(train.x) // BATCH_SIZE)


def batches() -> Iterator[digits.Examples]:
    while True:
        for rows in np.array_split(np.random.permutation(len(train.x)), steps):
            yield digits.Examples(train.x[rows], train.y[rows])


model = keras.Sequential(
    [
        keras.Input((28, 28, 1)),
        layers.Conv2D(256, 3, activation="relu"),
        layers.Conv2D(256, 3, activation="relu"),
        layers.Flatten(),
        layers.Dense(256, "relu"),
        layers.Dense(128, "relu"),
        layers.Dense(10),
    ]
)
loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
model.compile("adam", loss, metrics=["sparse_categorical_accuracy"])

history = model.fit(
    batches(),
    epochs=options.epochs,
    steps_per_epoch=steps,
    shuffle=False,
    validation_data=test,
    validation_batch_size=BATCH_SIZE,
)
print("Test accuracy:", history.history["val_sparse_categorical_accuracy"][-1])
