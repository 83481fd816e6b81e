"""The functional form, with dropout, one-hot labels and validation. Run it with `python -m keras_kerata`."""

import digits
import keras
from keras import layers
from keras.utils import to_categorical

options = digits.parser(__doc__).parse_args()
train, test = digits.load(options.data, (784,))

inputs = keras.Input((784,))
hidden = layers.Dropout(0.2)(layers.Dense(4096, "relu")(inputs))
hidden = layers.Dropout(0.2)(layers.Dense(4096, "relu")(hidden))
model = keras.Model(inputs, layers.Dense(10, "softmax")(hidden))
model.compile("rmsprop", "categorical_crossentropy", metrics=["accuracy"])

held_out = test.x, to_categorical(test.y, 10)
history = model.fit(train.x, to_categorical(train.y, 10), 128, options.epochs, validation_data=held_out)
print("Test accuracy:", history.history["val_accuracy"][-1])
