"""Compiles the `generate` of KerasHub's models, which KerasHub itself does only for JAX and TensorFlow."""

from collections.abc import Callable
from typing import Any

from keras_kerata.src.function import function
from keras_kerata.src.nests import Nest

# Each holds its working memory, with a cache of keys and values in it.
MOST_PROGRAMS = 4


def compiled_generate_step(model: Any) -> Callable[..., Any]:
    # The weights are an argument so that new ones, as LoRA adds, are traced anew.
    step = function(lambda inputs, options, weights: model.generate_step(*inputs, **options), MOST_PROGRAMS)

    def generate(*args: Any, **options: Any) -> Any:
        inputs = Nest.of_values(args)
        return step(inputs.rebuild(inputs.tensors), options, model.weights)

    return generate


class CompiledGeneration:
    """A base of every model. KerasHub sets `generate_function` to the plain `generate_step`, and then reads it back."""

    _generate_function: Callable[..., Any] | None

    @property
    def generate_function(self) -> Callable[..., Any] | None:
        return self._generate_function

    @generate_function.setter
    def generate_function(self: Any, function: Callable[..., Any] | None) -> None:
        is_plain = function is not None and function == getattr(self, "generate_step", None)
        self._generate_function = compiled_generate_step(self) if is_plain and not self.run_eagerly else function
