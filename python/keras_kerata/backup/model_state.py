"""All the variables of a run, and which of them train."""

from typing import Any

import numpy as np
from keras.src import optimizers
from keras.src.random.seed_generator import global_seed_generator

from keras_kerata import _native
from keras_kerata.src.tensor import convert_to_tensor
from keras_kerata.src.trainer.function import global_seeds
from keras_kerata.src.trainer.windows import Window


class ModelState:
    def __init__(self, model: Any, first_batch: Window) -> None:
        """Builds whatever the step builds. Its trace also shows the variables that no layer owns."""
        self._model = model
        self._strays: list[_native.Variable] = []
        function = model.make_train_function()
        function.survey()
        if function.is_compiled:
            step = function.trace(first_batch).step
            seeds = [global_seeds().state.handle] if global_seeds() else []
            self._strays = step.variables_besides(self._handles() + seeds)
        else:
            model._build_all_for(first_batch)

    def _handles(self) -> list[_native.Variable]:
        model = self._model
        variables = model.variables + model.metrics_variables
        for layer in model._flatten_layers():
            for _, part in sorted(vars(layer).items()):
                variables += part.variables if isinstance(part, optimizers.Optimizer) else []
        return list({id(variable): variable.handle for variable in variables}.values()) + self._strays

    def _trainables(self) -> list[Any]:
        return [*self._model._flatten_layers(), *self._model.variables]

    def fetch(self, state: dict[str, Any]) -> bool:
        """Brings a saved state to the host, and gives whether its weights are finite."""
        state["values"] = [value.numpy() for value in state["values"]]
        weights = {id(weight.handle) for weight in self._model.trainable_weights}
        pairs = zip(self._handles(), state["values"], strict=True)
        return all(np.isfinite(value).all() for handle, value in pairs if id(handle) in weights)

    def save(self) -> dict[str, Any]:
        return {
            "values": [_native.held_value(handle) for handle in self._handles()],
            "trainable": [part.trainable for part in self._trainables()],
            "global_seeds": global_seeds().state.value if global_seeds() else None,
        }

    def types(self, state: dict[str, Any] | None = None) -> list[str]:
        return [f"a variable of {value.dtype} {value.shape}" for value in (state or self.save())["values"]]

    def restore(self, state: dict[str, Any]) -> None:
        for handle, value in zip(self._handles(), state["values"], strict=True):
            handle.assign(convert_to_tensor(value))
        for part, is_trainable in zip(self._trainables(), state["trainable"], strict=True):
            part.trainable = is_trainable  # A layer sets its parts too, which come later.
        if state["global_seeds"] is not None:
            global_seed_generator().state.assign(state["global_seeds"])
