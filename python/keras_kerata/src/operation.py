"""Binds a typed signature to the C++ op of its name."""

import functools
import inspect
import traceback
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from keras.src.backend.common import KerasVariable, standardize_dtype
from keras.src.backend.common.name_scope import current_path

from keras_kerata import _native
from keras_kerata.src.tensor import convert_to_tensor

Signature = TypeVar("Signature", bound=Callable[..., Any])


def _as_keras_saves(kind: str, **fields: object) -> dict[str, object]:
    return {"class_name": kind, "config": fields}


def _simplify(x: object) -> object:
    """The form in which the table of ops takes an argument that is not a tensor or one of JSON's types."""
    if isinstance(x, KerasVariable):
        return x.value
    if isinstance(x, slice):
        return _as_keras_saves("__slice__", start=x.start, stop=x.stop, step=x.step)
    if x is Ellipsis:
        return _as_keras_saves("__ellipsis__")
    if isinstance(x, np.number | np.bool_):  # It may be an axis, or a tensor with a type of its own.
        return _as_keras_saves("__numpy__", value=x.item(), dtype=x.dtype.name)
    if isinstance(x, np.dtype | type):
        return standardize_dtype(x)
    return convert_to_tensor(x)


def _locate() -> str:
    """The innermost line of the user's own on the stack, and the layer that is being called."""
    for frame, line in traceback.walk_stack(inspect.currentframe()):
        if frame.f_globals.get("__name__", "").partition(".")[0] not in ("keras", "keras_kerata"):
            layer = current_path()
            return f"{frame.f_code.co_filename}:{line}" + (f", in {layer}" if layer else "")
    return str(current_path())


def operation_named(name: str) -> Callable[[Signature], Signature]:
    def bind(signature: Signature) -> Signature:
        parameters = inspect.getargs(signature.__code__).args
        gives_tuple = str(signature.__annotations__["return"]).startswith("tuple")
        op = _native.Operation(name, parameters, signature.__defaults__ or (), gives_tuple, _simplify, _locate)
        return cast(Signature, functools.update_wrapper(op, signature))

    return bind


def operation(signature: Signature) -> Signature:
    module = signature.__module__.rpartition(".")[2]
    return operation_named(f"{module}.{signature.__name__}" if module in ("image", "random") else signature.__name__)(
        signature
    )
