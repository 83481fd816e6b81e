"""Compiles the `generate` of KerasHub's models, which KerasHub itself does only for JAX and TensorFlow."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from keras_kerata import _native
from keras_kerata.src.devices import current_placement
from keras_kerata.src.nests import Nest
from keras_kerata.src.tensor import Tensor

# Each holds its working memory, with a cache of keys and values in it.
MOST_PROGRAMS = 4


class GenerateFunction:
    """A model's `generate_step`, as one program for each set of shapes. The keyword arguments are part of it."""

    def __init__(self, model: Any) -> None:
        self._model = model
        # The last was used last. Each keeps the weights whose `id` is in its key.
        self.programs: OrderedDict[object, tuple[_native.Step, Nest, list[Any]]] = OrderedDict()
        self._lock = threading.Lock()

    def __call__(self, *args: Any, **options: Any) -> Any:
        inputs, weights, placement = Nest.of_values(args), self._model.weights, current_placement()
        kinds = inputs.rebuild([f"{x.dtype}{x.shape}" for x in inputs.tensors])  # type: ignore[misc]
        key = repr((kinds, options)), placement, *map(id, weights)
        with self._lock:
            if key not in self.programs:
                self.programs[key] = *self._trace(inputs, options, placement), weights
            self.programs.move_to_end(key)
            if len(self.programs) > MOST_PROGRAMS:
                self.programs.popitem(last=False)
            step, outputs, _ = self.programs[key]
            return outputs.rebuild(step.run(inputs.tensors, 1))

    def _trace(self, inputs: Nest, options: dict[str, Any], placement: _native.Placement) -> tuple[_native.Step, Nest]:
        outputs = []

        def body(tensors: list[Tensor]) -> list[Tensor]:
            outputs.append(Nest(self._model.generate_step(*inputs.rebuild(tensors), **options), masks=False))
            return outputs[0].tensors

        return _native.Step(body, inputs.tensors, _native.Form.SINGLE, (), placement), outputs[0]


class CompiledGeneration:
    """A base of every model. KerasHub sets `generate_function` to the plain `generate_step`, and then reads it back."""

    _generate_function: Callable[..., Any] | None

    @property
    def generate_function(self) -> Callable[..., Any] | None:
        return self._generate_function

    @generate_function.setter
    def generate_function(self: Any, function: Callable[..., Any] | None) -> None:
        is_plain = function is not None and function == getattr(self, "generate_step", None)
        self._generate_function = GenerateFunction(self) if is_plain and not self.run_eagerly else function
