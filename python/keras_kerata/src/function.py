"""Compiles a function of one's own, as `fit` compiles its step."""

import functools
import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from keras.src import tree
from keras.src.backend.common import KerasVariable, in_stateless_scope
from keras.src.backend.common.keras_tensor import KerasTensor

from keras_kerata import _native
from keras_kerata.src.devices import current_placement
from keras_kerata.src.nests import Nest
from keras_kerata.src.stateless import read_variables
from keras_kerata.src.tensor import Tensor, convert_to_tensor
from keras_kerata.src.variable import flipped_variables

P = ParamSpec("P")
R = TypeVar("R")


def _is_array(leaf: Any) -> bool:
    """Of any framework. A variable is not copied, since the function may assign it."""
    is_left_alone = isinstance(leaf, Tensor | KerasVariable | KerasTensor | str | type)
    return hasattr(leaf, "__array__") and not is_left_alone


def _kind(leaf: Any) -> object:
    if isinstance(leaf, Tensor):
        return leaf.shape, leaf.dtype, getattr(leaf, "_keras_mask", None) is not None
    return (type(leaf), leaf) if isinstance(leaf, bool | int | float | str) else id(leaf)


def function(f: Callable[P, R], most_programs: int = 16) -> Callable[P, R]:
    """Compiles `f`, once for each placement and each set of its arguments' shapes and types.

    It may read and assign variables, and is traced again when some are frozen or thawed. Whatever else it reads is
    fixed when it is traced, and an argument that is no array, a number too, is traced for each value. Each program
    holds its working memory, so only the last are kept.
    """
    # Each keeps its arguments, so that no other object gets an `id` in its key.
    programs: OrderedDict[object, tuple[_native.Step, Nest, list[Any]]] = OrderedDict()
    lock = threading.RLock()

    def trace(inputs: Nest, placement: _native.Placement) -> tuple[_native.Step, Nest]:
        outputs = []

        def body(tensors: list[Tensor]) -> list[Tensor]:
            args, kwargs = inputs.rebuild(tensors)
            outputs.append(Nest(read_variables(f(*args, **kwargs))))
            return outputs[0].tensors

        return _native.Step(body, inputs.tensors, _native.Form.SINGLE, (), placement), outputs[0]

    @functools.wraps(f)
    def compiled(*args: P.args, **kwargs: P.kwargs) -> Any:
        given = tree.map_structure(lambda x: convert_to_tensor(x) if _is_array(x) else x, (args, kwargs))
        if _native.is_tracing() or in_stateless_scope():
            return f(*given[0], **given[1])
        inputs, leaves, placement = Nest(given), tree.flatten(given), current_placement()
        key = repr(tree.map_structure(lambda _: None, given)), placement, flipped_variables(), *map(_kind, leaves)
        with lock:
            if key not in programs:
                programs[key] = *trace(inputs, placement), [leaf for leaf in leaves if not isinstance(leaf, Tensor)]
            programs.move_to_end(key)
            if len(programs) > most_programs:
                programs.popitem(last=False)[1][0].wait()
            step, outputs, _ = programs[key]
            return outputs.rebuild(step.run(inputs.tensors, 1))

    return compiled
