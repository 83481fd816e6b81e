"""Times a reference model's training step in Keras, on the backend that KERAS_BACKEND names."""

import importlib
from typing import Any

import keras
import numpy as np
from keras import layers

from task import Stopwatch, Task

SAMPLE_SHAPES = {"mlp": (28, 28), "wide-conv": (28, 28, 1), "big-mlp": (784,), "convnet": (28, 28, 1), "nonneg": (57,)}


def make_layers(model: str) -> list[Any]:
    match model:
        case "mlp":
            return [layers.Flatten(), layers.Dense(512, "relu"), layers.Dense(10)]
        case "wide-conv":
            return [layers.Conv2D(256, 3, padding="same", activation="relu"), *make_layers("mlp")]
        case "big-mlp":
            hidden = [layer for _ in range(2) for layer in (layers.Dense(4096, "relu"), layers.Dropout(0.2))]
            return [*hidden, layers.Dense(10, "softmax")]
        case "convnet":
            features = [layers.Conv2D(256, 3, activation="relu") for _ in range(2)]
            return [*features, layers.Flatten(), layers.Dense(256, "relu"), layers.Dense(128, "relu"), layers.Dense(10)]
        case "nonneg":
            hidden = [layers.Dense(units, "relu", kernel_constraint="non_neg") for units in (60, 100, 50)]
            return [layers.Dense(57), *hidden, layers.Dense(3)]
    raise ValueError(f"unknown model: {model}")


def training_options(model: str) -> dict[str, Any]:
    if model == "nonneg":
        return {"optimizer": "adam", "loss": "mean_squared_error"}
    if model == "big-mlp":
        return {"optimizer": "rmsprop", "loss": "categorical_crossentropy", "metrics": ["accuracy"]}
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    return {"optimizer": "adam", "loss": loss, "metrics": ["sparse_categorical_accuracy"]}


def main() -> None:
    task = Task.from_command_line()
    steps_per_call = task.settings.get("steps_per_execution", 1)
    x, y = task.load(steps_per_call)
    x = x.reshape(-1, *SAMPLE_SHAPES[task.model])
    if task.model == "big-mlp":
        y = np.eye(10, dtype=np.float32)[y]

    # Images stay 8-bit until they are in the step, which is leaner than scaling them all beforehand.
    scaling = [layers.Rescaling(1 / 255)] if x.dtype == np.uint8 else []
    model = keras.Sequential([keras.Input(x.shape[1:], dtype=x.dtype.name), *scaling, *make_layers(task.model)])
    model.compile(
        **training_options(task.model),
        steps_per_execution=steps_per_call,
        jit_compile=task.settings.get("jit_compile", True),
    )

    stopwatch = Stopwatch(task, steps_per_call)

    def after_call(_batch: int, logs: dict[str, Any]) -> None:
        float(logs["loss"])  # Waits for the step to finish.
        stopwatch.lap()
        model.stop_training = stopwatch.done()

    timing = keras.callbacks.LambdaCallback(
        on_epoch_begin=lambda *_: stopwatch.restart(), on_train_batch_end=after_call
    )
    history = model.fit(x, y, batch_size=task.batch_size, epochs=1_000_000, verbose=0, callbacks=[timing])
    backend = importlib.import_module(keras.backend.backend())
    version = f"Keras {keras.__version__}, {backend.__name__} {backend.__version__}"
    stopwatch.report(version, model.count_params(), history.history["loss"][-1])


if __name__ == "__main__":
    main()
