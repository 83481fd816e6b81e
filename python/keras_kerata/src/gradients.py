"""Derivatives of functions written with `keras.ops`."""

from collections.abc import Callable, Sequence
from typing import Any

from keras.src import tree
from keras.src.backend.common import KerasVariable, get_stateless_scope, is_float_dtype
from keras.src.backend.common.backend_utils import standardize_argnums

from keras_kerata import _native
from keras_kerata.src.nests import Nest
from keras_kerata.src.ops import numpy
from keras_kerata.src.stateless import stored_value
from keras_kerata.src.tensor import Tensor, TensorLike, convert_to_tensor
from keras_kerata.src.tracing import evaluate


def _watch(x: TensorLike) -> Tensor:
    """A variable then holds the result, so that a layer which reads it counts too."""
    if not isinstance(x, KerasVariable):
        return _native.watch(convert_to_tensor(x))
    scope = get_stateless_scope()
    if scope is None or scope.get_current_value(x) is None:
        return _native.watch(x.handle)
    watched = _native.watch(stored_value(x))
    scope.add_update((x, watched))
    return watched


def _watch_each_once(leaves: Sequence[TensorLike]) -> list[Tensor]:
    variables = {id(leaf): leaf for leaf in leaves if isinstance(leaf, KerasVariable)}
    watched = {key: _watch(variable) for key, variable in variables.items()}
    return [watched[id(leaf)] if id(leaf) in watched else _watch(leaf) for leaf in leaves]


def value_and_grad(
    f: Callable[[], Any], variables: Sequence[KerasVariable], has_aux: bool = False
) -> tuple[Any, list[Tensor]]:
    """The scalar `f()`, and its gradient with respect to each variable.

    With `has_aux`, `f` gives the scalar and anything else as a pair, and that pair takes the scalar's place.
    """
    return differentiated(f, variables, has_aux, must_depend=True)


def differentiated(
    f: Callable[[], Any], variables: Sequence[KerasVariable], has_aux: bool, must_depend: bool
) -> tuple[Any, list[Tensor]]:
    def differentiate() -> tuple[Any, list[Tensor]]:
        watched = _watch_each_once(variables)
        result = f()
        y = convert_to_tensor(result[0] if has_aux else result)
        if must_depend:
            _native.expect_dependence(y, watched)
        return result, _native.gradients(y, watched)

    return evaluate(differentiate)


def grad(f: Callable[..., TensorLike], argnums: int | Sequence[int] = 0) -> Callable[..., Any]:
    def differentiate(args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        positions = standardize_argnums(argnums, len(args))
        chosen = tuple(args[position] for position in positions)
        watched = _watch_each_once(tree.flatten(chosen))
        for tensor in watched:
            if not is_float_dtype(tensor.dtype):
                raise TypeError(f"a gradient is taken with respect to floats, but an argument is {tensor.dtype}")
        marked = dict(zip(positions, tree.pack_sequence_as(chosen, watched), strict=True))
        total = numpy.sum(f(*(marked.get(position, arg) for position, arg in enumerate(args)), **kwargs))
        gradients = tree.pack_sequence_as(chosen, _native.gradients(total, watched))
        return gradients[0] if isinstance(argnums, int) else gradients

    return lambda *args, **kwargs: evaluate(lambda: differentiate(args, kwargs))


def jvp(fun: Callable[..., Any], primals: Sequence[Any], tangents: Sequence[Any], has_aux: bool = False) -> Any:
    def differentiate() -> Any:
        inputs = Nest.of_values(tuple(primals))
        found: list[Any] = []

        def flat(tensors: list[Tensor]) -> list[Tensor]:
            result = fun(*inputs.rebuild(tensors))
            found.extend([Nest.of_values(result[0]), result[1]] if has_aux else [Nest.of_values(result)])
            return list(found[0].tensors)

        values, slopes = _native.jvp(flat, inputs.tensors, Nest.of_values(tuple(tangents)).tensors)
        return found[0].rebuild(values), found[0].rebuild(slopes), *found[1:]

    return evaluate(differentiate)


def custom_gradient(fun: Callable[..., tuple[Any, Callable[..., Any]]]) -> Callable[..., Any]:
    def read(leaf: Any) -> Any:
        return convert_to_tensor(leaf) if hasattr(leaf, "__array__") else leaf

    def call(args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        args = tree.map_structure(read, args)
        inputs, outputs = Nest(args, masks=False), []

        def flat(tensors: list[Tensor]) -> tuple[list[Tensor], Callable[[list[Tensor]], list[Tensor | None]]]:
            result, gradient = fun(*inputs.rebuild(tensors), **kwargs)
            outputs.append(Nest.of_values(result))

            def flat_gradient(upstream: list[Tensor]) -> list[Tensor | None]:
                found, leaves = tree.flatten(gradient(outputs[0].rebuild(upstream))), tree.flatten(args)
                if len(found) == len(leaves):  # With one for each argument that is no tensor.
                    found = [each for each, leaf in zip(found, leaves, strict=True) if isinstance(leaf, Tensor)]
                return [None if each is None else convert_to_tensor(each) for each in found]

            return outputs[0].tensors, flat_gradient

        results = _native.custom_gradient(flat, inputs.tensors)
        return outputs[0].rebuild(results)

    return lambda *args, **kwargs: evaluate(lambda: call(args, kwargs))
