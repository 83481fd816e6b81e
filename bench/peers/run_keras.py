"""Trains a model or predicts with it in Keras, on the backend that KERAS_BACKEND names."""

import importlib

import keras

from keras_models import MODELS, make_model
from task import PREDICTED_ROWS, WARMUP_LAPS, Rounds, Task, predict_rows

NAME = keras.backend.backend()
BACKEND = importlib.import_module("keras_kerata._native" if NAME == "kerata" else NAME)
VERSION = f"Keras {keras.__version__} on {NAME} {BACKEND.version if NAME == 'kerata' else BACKEND.__version__}"


def train(task: Task) -> None:
    steps_per_lap = task.settings.get("steps_per_execution", 1)
    x, y = task.load(steps_per_lap)
    if task.variant == "bf16":
        keras.config.set_dtype_policy("mixed_bfloat16")
    jit_compile = task.settings.get("jit_compile", "auto")
    model = make_model(task.model, steps_per_execution=steps_per_lap, jit_compile=jit_compile)

    rounds = Rounds(VERSION, model.count_params(), steps_per_lap, task.settings.get("warmup_laps", WARMUP_LAPS))
    timing = keras.callbacks.LambdaCallback(
        on_epoch_begin=lambda *_: rounds.begin_epoch(),
        on_train_batch_end=lambda _, logs: rounds.end_lap(float(logs["loss"])),  # Reading it waits for the step.
    )
    model.fit(x, y, batch_size=task.batch_size, epochs=1_000_000, verbose=0, callbacks=[timing])


def predict(task: Task) -> None:
    """Calls the backend's compiled function, with the weights in it. `Model.predict` would take milliseconds."""
    model = make_model(task.model)
    rounds = Rounds(VERSION, model.count_params(), PREDICTED_ROWS)
    if NAME == "jax":
        jitted = BACKEND.jit(lambda x: model(x, training=False))
        predict_rows(task, rounds, lambda row: jitted(row).block_until_ready(), BACKEND.device_put)
    elif NAME == "tensorflow":
        jit_compile = task.settings.get("jit_compile", False)
        function = BACKEND.function(lambda x: model(x, training=False), jit_compile=jit_compile)
        row = BACKEND.TensorSpec((1, *MODELS[task.model].shape))
        predict_rows(task, rounds, function.get_concrete_function(row), BACKEND.constant)
    else:
        with BACKEND.no_grad():
            predict_rows(task, rounds, lambda x: model(x, training=False), BACKEND.tensor)


if __name__ == "__main__":
    given = Task.from_command_line()
    keras.utils.set_random_seed(0)
    if NAME == "torch":
        BACKEND.set_flush_denormal(True)  # As every other contender does.
    (predict if given.variant == "predict" else train)(given)
