"""A small classifier of handwritten digits, on eight replicas. Run it with `python -m keras_kerata`."""

import digits
import keras
from keras import layers

parser = digits.parser(__doc__)
parser.add_argument("--device", default="xla-cpu", help="tpu, gpu, cpu, or xla-cpu, which stands in for eight cores")
options = parser.parse_args()
train, test = digits.load(options.data, (28, 28))

devices = keras.distribution.list_devices(options.device)
keras.distribution.set_distribution(keras.distribution.DataParallel(devices=devices))
print("Replicas:", len(devices))

model = keras.Sequential([keras.Input((28, 28)), layers.Flatten(), layers.Dense(512, "relu"), layers.Dense(10)])
loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
model.compile("adam", loss, metrics=["sparse_categorical_accuracy"])
model.fit(train.x, train.y, batch_size=1024, epochs=options.epochs)

_, accuracy = model.evaluate(test.x, test.y, batch_size=1024)
print("Test accuracy:", accuracy)
