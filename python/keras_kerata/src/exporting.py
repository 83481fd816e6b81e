"""Writes a model's predictions as a frozen graph, for `Predictor` in C++, or as ONNX."""

import os
from collections.abc import Mapping
from typing import Any

from keras.src import export as keras_export
from keras.src import layers, tree
from keras.src.backend.common import standardize_dtype
from keras.src.export.export_utils import get_input_signature
from keras.src.utils import io_utils

from keras_kerata import _native
from keras_kerata.src.stateless import read_variables
from keras_kerata.src.tensor import Tensor, convert_to_tensor

ANY_SIZE = -1


def _is_shape(item: Any) -> bool:
    return (
        isinstance(item, tuple | list) and len(item) > 0 and all(size is None or isinstance(size, int) for size in item)
    )


def _as_specs(shapes: Any, declared: Any, default_dtype: str) -> Any:
    """`shapes` with an InputSpec for each input. A bare shape takes the type and the name of the model's input."""
    if _is_shape(shapes):
        return layers.InputSpec(
            shape=shapes, dtype=getattr(declared, "dtype", default_dtype), name=getattr(declared, "name", None)
        )
    if isinstance(shapes, Mapping):
        known = declared if isinstance(declared, Mapping) else {}
        return {key: _as_specs(item, known.get(key), default_dtype) for key, item in shapes.items()}
    if isinstance(shapes, tuple | list):
        listed = (
            declared if isinstance(declared, tuple | list) and len(declared) == len(shapes) else [None] * len(shapes)
        )
        return [_as_specs(item, own, default_dtype) for item, own in zip(shapes, listed, strict=True)]
    if getattr(shapes, "shape", None) is None or getattr(shapes, "dtype", None) is None:
        raise TypeError(
            f"expected a shape such as (None, 128), or something with a shape and a dtype, found {shapes!r}"
        )
    dtype = standardize_dtype(shapes.dtype)
    return layers.InputSpec(shape=tuple(shapes.shape), dtype=dtype, name=getattr(shapes, "name", None))


def _names(structure: Any, own_names: list[str | None], kind: str) -> list[str]:
    """Of the leaves: their keys in a dict, or else their own names."""
    paths = [path for path, _ in tree.flatten_with_path(structure)]
    keys = ["/".join(key for key in path if isinstance(key, str)) for path in paths]
    own_names = own_names if len(own_names) == len(keys) else [None] * len(keys)
    return [key or own or f"{kind}_{i}" for i, (key, own) in enumerate(zip(keys, own_names, strict=True))]


def _save(model: Any, path: str | os.PathLike[str], arguments: list[Any], opset: int | None) -> None:
    specs = tree.flatten(arguments)
    outputs: list[Any] = []

    def body(tensors: list[Tensor]) -> list[Tensor]:
        try:
            found = model(*tree.pack_sequence_as(arguments, tensors), training=False)
        finally:
            model._clear_losses()  # These are traced tensors.
        outputs[:] = [read_variables(found)]
        return [convert_to_tensor(leaf) for leaf in tree.flatten(outputs[0])]

    like = [convert_to_tensor(0, spec.dtype) for spec in specs]
    shapes = [[ANY_SIZE if size is None else size for size in spec.shape] for spec in specs]
    frozen = _native.Frozen(body, like, shapes)
    input_names = _names(arguments, [spec.name for spec in specs], "input")
    output_names = _names(outputs[0], list(getattr(model, "output_names", [])), "output")
    frozen.save(os.fspath(path), model.name, input_names, output_names, opset)


def export(model: Any, path: str | os.PathLike[str], shapes: Any = None) -> None:
    """Writes the model's predictions as a frozen graph, which `kerata::Predictor` runs with no Python.

    `shapes` is laid out as the model's input is. Each is a shape such as `(None, 128)`, or has a shape and a dtype, as
    a `keras.InputSpec` or an array does. The first axis, and any other that is None, stays open. By default they are
    the model's own.
    """
    if not model.built:
        raise ValueError(f'the model "{model.name}" has no weights yet; call it on some data first')
    if shapes is None:
        arguments = get_input_signature(model)
    else:
        declared = getattr(model, "_inputs_struct", (getattr(model, "inputs", None) or [None])[0])
        arguments = [_as_specs(shapes, declared, model.input_dtype)]
    _save(model, path, arguments, None)


def export_onnx(
    model: Any,
    filepath: str | os.PathLike[str],
    verbose: bool | None = None,
    input_signature: Any = None,
    opset_version: int | None = None,
) -> None:
    """What `model.export(format="onnx")` calls."""
    arguments = (
        get_input_signature(model) if input_signature is None else _as_specs(input_signature, None, model.input_dtype)
    )
    _save(model, filepath, arguments, opset_version or 0)
    if verbose is None or verbose:
        io_utils.print_msg(f"Saved artifact at '{filepath}'.")


def take_over_onnx() -> None:
    """Keras asks no backend for an exporter, but it looks this one up at each call."""
    keras_export.export_onnx = export_onnx
