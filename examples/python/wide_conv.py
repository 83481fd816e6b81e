"""One wide convolution and 103 million weights, which resumes if it is killed. Run it with `python -m keras_kerata`."""

import digits
import keras

import keras_kerata

options = digits.parser(__doc__).parse_args()
train, test = digits.load(options.data, (28, 28, 1))

model = keras.Sequential([keras.Input((28, 28, 1))])
model.add(keras.layers.Conv2D(256, 3, padding="same", activation="relu"))
model.add(keras.layers.Flatten())
model.add(keras.layers.Dense(512, "relu"))
model.add(keras.layers.Dense(10))
loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
model.compile("adam", loss, metrics=["sparse_categorical_accuracy"])
model.fit(train.x, train.y, batch_size=1024, epochs=options.epochs, callbacks=[keras_kerata.BackupAndRestore()])

_, accuracy = model.evaluate(test.x, test.y, batch_size=1024)
print("Test accuracy:", accuracy)
