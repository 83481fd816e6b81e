"""A model's step, compiled once for each set of shapes and each state of the model that its trace depends on."""

import threading
import time
from collections import OrderedDict
from collections.abc import Iterator
from operator import attrgetter
from typing import Any, NamedTuple

from keras.src.backend.common import global_state
from keras.src.layers import AugMix
from keras.src.random.seed_generator import GLOBAL_SEED_GENERATOR

from keras_kerata import _native
from keras_kerata.src.devices import current_placement
from keras_kerata.src.nests import Nest
from keras_kerata.src.stateless import read_variables
from keras_kerata.src.tensor import Tensor
from keras_kerata.src.trainer.foreign import call_step
from keras_kerata.src.trainer.modes import TRAIN, Mode
from keras_kerata.src.trainer.windows import Window

SECONDS_A_CALL = 0.1
# Each compiled step holds its working memory.
MOST_STEPS = 64
MOST_SHARE_OF_MEMORY = 0.25


class Traced(NamedTuple):
    step: _native.Step
    outputs: Nest
    seeds: Any  # Keras's global seed generator, if the step draws from it.
    named: list[Any]  # What its key has the `id` of, kept so that no other object gets that.


def global_seeds() -> Any:
    return global_state.get_global_attribute(GLOBAL_SEED_GENERATOR)


def optimizers_in(optimizer: Any) -> Iterator[Any]:
    if optimizer is not None:
        yield optimizer
        for inner in [getattr(optimizer, "inner_optimizer", None), *getattr(optimizer, "optimizers", ())]:
            yield from optimizers_in(inner)


def can_be_traced(model: Any, layers: list[Any]) -> bool:
    # Keras's image augmentations refuse to be compiled on account of TensorFlow, and turn `jit_compile` off.
    refusing = [type(layer).__module__ for layer in layers if not layer.supports_jit]
    needlessly = all(module.startswith("keras.src.layers.preprocessing.image_preprocessing.") for module in refusing)
    # AugMix reads a tensor's value, unless it is JAX or TensorFlow that traces it.
    is_eager = model.run_eagerly or any(isinstance(layer, AugMix) for layer in layers)
    return not is_eager and (needlessly if refusing else bool(model.jit_compile))


class StepFunction:
    """What `make_train_function` and its like make. Called with a batch, it runs one step."""

    def __init__(self, model: Any, mode: Mode) -> None:
        self._model = model
        self._mode = mode
        self._steps: OrderedDict[tuple[object, ...], Traced] = OrderedDict()  # The last was used last.
        self._lock = threading.RLock()
        self.pace = 1  # The steps that take about SECONDS_A_CALL.
        self.survey()

    def __call__(self, data: Any) -> Any:
        self.survey()
        outputs = self.run(Window.of(data))
        self.wait()
        return outputs

    def survey(self) -> None:
        """Lists the model's parts, which takes too long to do for every step."""
        self._layers = self._model._flatten_layers()
        self._weights = self._model.weights
        self._placement = current_placement()
        self.is_compiled = can_be_traced(self._model, self._layers)

    def run(self, window: Window) -> Any:
        """Starts the window's steps, and gives the outputs of the last."""
        if not self.is_compiled:
            with _native.DeviceScope(self._placement):  # On its first device.
                return self._call_step(window.batch())
        with self._lock:
            traced = self._traced_for(window)
            began = time.perf_counter()
            outputs = traced.step.run(window.arguments, window.steps)
            # On an asynchronous device this times the call before, so the pace changes by small factors.
            seconds = time.perf_counter() - began
        if seconds < SECONDS_A_CALL / 2 and window.steps == self.pace:
            self.pace *= 2
        elif seconds > SECONDS_A_CALL * 2:
            self.pace = (self.pace + 1) // 2
        return traced.outputs.rebuild(outputs)

    def wait(self) -> None:
        """Raises the error of any step that failed after it had started."""
        with self._lock:
            for traced in self._steps.values():
                traced.step.wait()

    def trace(self, window: Window) -> Traced:
        outputs: list[Nest] = []

        def body(tensors: list[Tensor]) -> list[Tensor]:
            outputs.append(Nest(read_variables(self._call_step(window.outline.fill(tensors))), masks=False))
            return outputs[-1].tensors

        weights = len(self._weights)
        step = _native.Step(body, window.arguments, window.form, window.index_counts, self._placement)
        self.survey()
        if len(self._weights) > weights and self._mode is TRAIN:  # They were made after the step had listed the others.
            return self.trace(window)
        seeds = global_seeds()
        return Traced(step, outputs[-1], seeds if seeds and step.uses(seeds.state.handle) else None, self._named())

    def _call_step(self, data: Any) -> Any:
        try:
            return call_step(getattr(self._model, f"{self._mode.name}_step"), self._mode, data)
        finally:
            for layer in self._layers:
                if layer._loss_ids or layer._losses:  # These are traced tensors.
                    layer._clear_losses()

    def _named(self) -> list[Any]:
        optimizers = list(optimizers_in(self._model.optimizer)) if self._mode is TRAIN else []
        return [*self._layers, *self._weights, *optimizers, *(getattr(o, "_learning_rate", None) for o in optimizers)]

    def _key(self, window: Window) -> tuple[object, ...]:
        return (
            window.outline.key,
            window.form,
            window.index_counts,
            *map(attrgetter("shape", "dtype"), window.arguments),
            self._placement,
            *map(id, self._named()),
            *map(attrgetter("_trainable"), self._layers),
            *map(attrgetter("_trainable"), self._weights),
        )

    def _traced_for(self, window: Window) -> Traced:
        key = self._key(window)
        traced = self._steps.pop(key, None)
        if traced is None or traced.seeds not in (None, global_seeds()):
            self._make_room()
            self.survey()
            traced = self.trace(window)
            key = self._key(window)
        self._steps[key] = traced
        return traced

    def _make_room(self) -> None:
        most_bytes = _native.memory_bytes(self._placement) * MOST_SHARE_OF_MEMORY
        # Two stay in any case: those of a whole batch and of a short last one.
        while len(self._steps) >= MOST_STEPS or (
            len(self._steps) > 1 and sum(traced.step.memory_bytes() for traced in self._steps.values()) > most_bytes
        ):
            self._steps.popitem(last=False)[1].step.wait()
