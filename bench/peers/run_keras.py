"""Times a model's training step or prediction in Keras, on the backend that KERAS_BACKEND names."""

import importlib
from typing import Any

import keras
import numpy as np

from keras_models import MODELS, ONE_HOT_MODELS, make_model
from task import Stopwatch, Task, time_predictions

BACKEND = importlib.import_module(keras.backend.backend())
VERSION = f"Keras {keras.__version__}, {BACKEND.__name__} {BACKEND.__version__}"


def train(task: Task) -> None:
    steps_per_call = task.settings.get("steps_per_execution", 1)
    x, y = task.load(steps_per_call)
    x = x.reshape(-1, *MODELS[task.model][0])
    if task.model in ONE_HOT_MODELS:
        y = np.eye(10, dtype=np.float32)[y]
    if task.precision == "bf16":
        keras.config.set_dtype_policy("mixed_bfloat16")
    jit_compile = task.settings.get("jit_compile", True)
    model = make_model(task.model, x.dtype.name, steps_per_execution=steps_per_call, jit_compile=jit_compile)

    stopwatch = Stopwatch(task, steps_per_call)

    def after_call(_batch: int, logs: dict[str, Any]) -> None:
        float(logs["loss"])  # Waits for the step to finish.
        stopwatch.lap()
        model.stop_training = stopwatch.done()

    timing = keras.callbacks.LambdaCallback(
        on_epoch_begin=lambda *_: stopwatch.restart(), on_train_batch_end=after_call
    )
    history = model.fit(x, y, batch_size=task.batch_size, epochs=1_000_000, verbose=0, callbacks=[timing])
    stopwatch.report(VERSION, model.count_params(), history.history["loss"][-1])


def predict(task: Task) -> None:
    """Calls the backend's compiled function, with the weights in it. `Model.predict` would take milliseconds."""
    model = make_model(task.model, "float32")
    shape = (1, *MODELS[task.model][0])
    if keras.backend.backend() == "jax":
        jitted = BACKEND.jit(lambda x: model(x, training=False))
        stopwatch = time_predictions(task, lambda row: jitted(row).block_until_ready(), BACKEND.device_put)
    else:
        function = BACKEND.function(lambda x: model(x, training=False), jit_compile=task.settings["jit_compile"])
        stopwatch = time_predictions(task, function.get_concrete_function(BACKEND.TensorSpec(shape)), BACKEND.constant)
    stopwatch.report(VERSION, model.count_params())


if __name__ == "__main__":
    given = Task.from_command_line()
    (predict if given.predict else train)(given)
