"""The message for a step that was written for another backend."""

import inspect
import traceback
from collections.abc import Callable
from typing import Any

from keras_kerata.src.trainer.modes import TRAIN, Mode

PORTABLE_STEP = """Write it with keras.ops, in this form:

    def train_step(self, data):
        x, y = data

        def compute():
            y_pred = self(x, training=True)
            loss = self.compute_loss(x, y, y_pred)
            return self.optimizer.scale_loss(loss), (loss, y_pred)

        (_, (loss, y_pred)), gradients = keras_kerata.value_and_grad(compute, self.trainable_variables, has_aux=True)
        self.optimizer.apply(gradients, self.trainable_variables)
        self.metrics[0].update_state(loss)
        return self.compute_metrics(x, y, y_pred)

keras.ops.grad works too. To change only the loss, override compute_loss, which works on every backend."""


def call_step(step: Callable[[Any], Any], mode: Mode, data: Any) -> Any:
    try:
        outputs = step(data)
    except Exception as error:
        if fault := _foreign_habit(step, error):
            raise NotImplementedError(f"{_refusal(mode, fault)}\n\nIt failed with: {error!r}") from error
        raise
    if outputs is None and mode is TRAIN:
        raise NotImplementedError(_refusal(mode, "returned no logs, as one does that has no branch for this backend"))
    return outputs


def _refusal(mode: Mode, fault: str) -> str:
    return f"This model's {mode.name}_step {fault}, so Kerata cannot run it. {PORTABLE_STEP}"


def _foreign_habit(step: Callable[[Any], Any], error: Exception) -> str | None:
    parameters = inspect.signature(step).parameters.values()
    if sum(p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD for p in parameters) == 2:
        return "takes (state, data), as on JAX"
    if isinstance(error, AttributeError) and error.name in ("backward", "zero_grad"):
        return f"calls PyTorch's {error.name}()"
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if "GradientTape" in frame.f_code.co_names:
            return "uses tf.GradientTape"
        if {"grad", "value_and_grad"} & set(frame.f_code.co_names) and "JAX" in str(error):
            return "uses jax.grad"
    return None
