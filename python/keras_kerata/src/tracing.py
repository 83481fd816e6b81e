"""Runs what must be traced, also where nothing is being traced."""

from collections.abc import Callable
from typing import TypeVar, cast

from keras_kerata import _native
from keras_kerata.src.nests import Nest
from keras_kerata.src.stateless import ScopedAssignments
from keras_kerata.src.tensor import Tensor

T = TypeVar("T")


def as_one_body(run: Callable[[Callable[[], list[Tensor]]], list[Tensor]], f: Callable[[], T]) -> T:
    """What `f` gives, through a function of the library that traces a flat body once."""
    scoped, nests = ScopedAssignments(), []

    def flat() -> list[Tensor]:
        results, assigned = scoped.call(f)
        nests.append(Nest(results))
        return assigned + nests[0].tensors

    tensors = run(flat)
    scoped.settle(tensors[: len(scoped)])
    return cast(T, nests[0].rebuild(tensors[len(scoped) :]))


def evaluate(f: Callable[[], T]) -> T:
    """What `f` gives. Outside a trace it is traced, compiled unless this thread knows the graph, and run."""
    return f() if _native.is_tracing() else as_one_body(_native.trace_and_run, f)
