"""Finds the shapes and types that a function gives, by tracing it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from keras.src import tree
from keras.src.backend.common import KerasTensor, KerasVariable, StatelessScope, SymbolicScope

from keras_kerata import _native
from keras_kerata.src.tensor import Tensor, convert_to_tensor, held_as

# What stands for an unknown size, in the first two that the function takes. Those are far apart, so that a size still
# differs after strides. The rest are for a function that needs sizes with many divisors, or small ones.
_MADE_UP_SIZES = (83, 331, 3840, 7680, 48, 24, 2, 1)


def _as_tensor(x: Any) -> Any:
    return convert_to_tensor(x) if isinstance(x, KerasVariable | np.ndarray | np.number | int | float) else x


def _sketch(fn: Callable[..., Any], arguments: Any, size: int) -> Any:
    def stand_in(x: Any) -> Any:
        if not isinstance(x, KerasTensor):
            return x
        return _native.placeholder([size if known is None else known for known in x.shape], held_as(x.dtype).name)

    def call() -> Any:
        args, kwargs = tree.map_structure(stand_in, arguments)
        return tree.map_structure(_as_tensor, fn(*args, **kwargs))

    with StatelessScope(), SymbolicScope():
        return _native.sketch(call)


def _spec(first: Any, second: Any) -> Any:
    if not isinstance(first, Tensor):
        return first
    sizes = [size if size == other else None for size, other in zip(first.shape, second.shape, strict=True)]
    return KerasTensor(sizes, first.dtype.name)


def compute_output_spec(fn: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    if not any(isinstance(x, KerasTensor) and None in x.shape for x in tree.flatten((args, kwargs))):
        outputs = _sketch(fn, (args, kwargs), 0)
        return tree.map_structure(_spec, outputs, outputs)
    sketches, errors = [], []
    for size in _MADE_UP_SIZES:
        try:
            sketches.append(_sketch(fn, (args, kwargs), size))
        except _native.InputError as error:
            errors.append(error)
        if len(sketches) == 2:
            return tree.map_structure(_spec, *sketches)
    errors[0].add_note(f"Each size that is None was tried as {_MADE_UP_SIZES[0]}, and as several others.")
    raise errors[0]
