"""Loops and branches, over nested structures. A body may read and assign variables."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from keras_kerata import _native
from keras_kerata.src.nests import Nest, operands
from keras_kerata.src.ops import numpy
from keras_kerata.src.stateless import ScopedAssignments
from keras_kerata.src.tensor import Tensor, TensorLike, convert_to_tensor
from keras_kerata.src.tracing import as_one_body, evaluate


def _traced(build: Callable[[ScopedAssignments], tuple[Any, list[Tensor]]]) -> Any:
    """`build` gives an op's results, and the scoped assignments. It is called again once those are known."""

    def trace() -> Any:
        scoped = ScopedAssignments()
        try:
            results, assigned = build(scoped)
        except _native.InputError:
            if not scoped:
                raise
        if scoped:
            results, assigned = build(scoped)
        scoped.settle(assigned)
        return results

    return evaluate(trace)


class _Carry:
    """What a loop hands from one iteration to the next: a structure, then the scoped assignments."""

    def __init__(self, initial: Any, scoped: ScopedAssignments) -> None:
        self._nest, self._scoped = Nest.of_values(initial), scoped
        self.initial = operands(initial) + scoped.values()

    def split(self, flat: list[Tensor]) -> tuple[Any, list[Tensor]]:
        count = len(self._nest.tensors)
        return self._nest.rebuild(flat[:count]), flat[count:]

    def call(self, f: Callable[[Any], Any], flat: list[Tensor]) -> tuple[Any, list[Tensor]]:
        carry, starts = self.split(flat)
        return self._scoped.call(lambda: f(carry), starts)

    def advance(self, f: Callable[[Any], Any], flat: list[Tensor]) -> list[Tensor | float]:
        carry, assigned = self.call(f, flat)
        return operands(carry) + assigned


def _branch(choose: Callable[..., list[Tensor]], branches: Sequence[Callable[[], Any]]) -> Any:
    def build(scoped: ScopedAssignments) -> tuple[Any, list[Tensor]]:
        nests = []

        def flat(branch: Callable[[], Any]) -> list[Tensor | float]:
            results, assigned = scoped.call(branch)
            nests.append(Nest.of_values(results))
            return operands(results) + assigned

        tensors = choose(*(functools.partial(flat, branch) for branch in branches))
        count = len(nests[0].tensors)
        return nests[0].rebuild(tensors[:count]), tensors[count:]

    return _traced(build)


def cond(pred: TensorLike, true_fn: Callable[[], Any], false_fn: Callable[[], Any]) -> Any:
    predicate = convert_to_tensor(pred)
    if not predicate.is_traced:
        return true_fn() if predicate else false_fn()
    return _branch(functools.partial(_native.cond, predicate), [true_fn, false_fn])


def switch(index: TensorLike, branches: Sequence[Callable[..., Any]], *operands: Any) -> Any:
    bound = [functools.partial(branch, *operands) for branch in branches]
    return _branch(lambda *flat: _native.switch(convert_to_tensor(index), flat), bound)


def while_loop(
    cond: Callable[..., TensorLike],
    body: Callable[..., Any],
    loop_vars: Any,
    maximum_iterations: TensorLike | None = None,
) -> Any:
    are_several = isinstance(loop_vars, list | tuple)
    limit = None if maximum_iterations is None else convert_to_tensor(maximum_iterations)

    def build(scoped: ScopedAssignments) -> tuple[Any, list[Tensor]]:
        carry = _Carry(tuple(loop_vars) if are_several else (loop_vars,), scoped)

        def goes_on(flat: list[Tensor]) -> Tensor:
            return convert_to_tensor(carry.call(lambda values: cond(*values), flat)[0])

        step = functools.partial(carry.advance, lambda values: body(*values))
        return carry.split(_native.while_loop(goes_on, step, carry.initial, limit))

    results = _traced(build)
    return results if are_several else results[0]


def fori_loop(lower: TensorLike, upper: TensorLike, body_fun: Callable[[Tensor, Any], Any], init_val: Any) -> Any:
    def build(scoped: ScopedAssignments) -> tuple[Any, list[Tensor]]:
        carry = _Carry(init_val, scoped)

        def step(index: Tensor, flat: list[Tensor]) -> list[Tensor | float]:
            return carry.advance(functools.partial(body_fun, index), flat)

        return carry.split(_native.fori_loop(convert_to_tensor(lower), convert_to_tensor(upper), step, carry.initial))

    return _traced(build)


def scan(
    f: Callable[[Any, Any], tuple[Any, Any]],
    init: Any,
    xs: Any = None,
    length: int | None = None,
    reverse: bool = False,
    unroll: int | bool = 1,
) -> tuple[Any, Any]:
    if not callable(f):
        raise TypeError(f"`f` should be a callable, but is {f!r}")
    if not isinstance(unroll, bool) and (not isinstance(unroll, int) or unroll < 1):
        raise ValueError(f"`unroll` must be an positive integer or boolean, but is {unroll!r}")
    inputs = Nest.of_values(xs)
    if not inputs.tensors and length is None:
        raise ValueError("Got no `xs` to scan over and no `length`")

    def build(scoped: ScopedAssignments) -> tuple[Any, list[Tensor]]:
        carry, outputs = _Carry(init, scoped), []

        def step(flat: list[Tensor], rows: list[Tensor]) -> tuple[list[Tensor | float], list[Tensor]]:
            row = inputs.rebuild(rows[: len(inputs.tensors)])
            (following, output), assigned = carry.call(lambda values: f(values, row), flat)
            outputs.append(Nest.of_values(output))
            return operands(following) + assigned, outputs[-1].tensors

        counter = [] if length is None else [numpy.zeros([length])]
        flat, stacked = _native.scan(step, carry.initial, inputs.tensors + counter, reverse)
        last, assigned = carry.split(flat)
        return (last, outputs[-1].rebuild(stacked)), assigned

    last, stacked = _traced(build)
    return last, stacked


def map(f: Callable[[Any], Any], xs: Any) -> Any:
    return scan(lambda _, row: (None, f(row)), None, xs)[1]


def vectorized_map(function: Callable[[Any], Any], elements: Any) -> Any:
    return map(function, elements)


def associative_scan(f: Callable[[Any, Any], Any], elems: Any, reverse: bool = False, axis: int = 0) -> Any:
    if not callable(f):
        raise TypeError(f"`f` should be a callable, but is {f!r}")
    nest = Nest.of_values(elems)

    def join(a: list[Tensor], b: list[Tensor]) -> list[Tensor | float]:
        return operands(f(nest.rebuild(a), nest.rebuild(b)))

    return evaluate(lambda: nest.rebuild(_native.associative_scan(join, nest.tensors, reverse, axis)))


def remat(f: Callable[..., Any]) -> Callable[..., Any]:
    def recomputed(*args: Any, **kwargs: Any) -> Any:
        call = functools.partial(f, *args, **kwargs)
        return as_one_body(_native.remat, call) if _native.is_tracing() else call()

    return recomputed
