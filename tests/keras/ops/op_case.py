"""What a file in cases/ is written with. compare.py runs the cases.

    CASES = [
        case("cumsum", floats(3, 4), axis=-1),
        case("take", floats(3), array([7])).refused("out of range"),
    ]

A NumPy array is a tensor; numbers, lists, tuples and slices stay Python's. The random arrays start from one seed in
each case, so that an edit to one case leaves Keras's answers to the others in the cache.
"""

import runpy
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import ml_dtypes  # noqa: F401 (It teaches NumPy the name "bfloat16".)
import numpy as np

_random = np.random.RandomState(0)


@dataclass(frozen=True)
class Case:
    op: str  # Its name below keras.ops, or "random.NAME".
    args: tuple
    kwargs: dict
    family: str = ""
    program: Callable | None = None
    gradient: bool = True
    view: Callable | None = None
    atol: float | None = None
    refusal: str | None = None

    def comparing(self, view):
        """For results that are not unique: compares `view(*results)`, and the gradient of the results' squares."""
        return replace(self, view=view)

    def statistics(self, view, atol):
        """For random results: compares their types and shapes, and `view(*results)` within `atol`."""
        return replace(self, view=view, atol=atol, gradient=False)

    def no_gradient(self, reason):
        assert reason
        return replace(self, gradient=False)

    def refused(self, pattern):
        """Kerata must throw an InputError that matches the regular expression, whatever Keras does."""
        return replace(self, refusal=pattern)

    def __str__(self):
        shown = [*map(show, self.args), *(f"{name}={show(value)}" for name, value in self.kwargs.items())]
        return f"{self.family}: {self.program.__name__ if self.program else self.op}({', '.join(shown)})"


def show(value):
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{list(value.shape)}"
    return f"[{', '.join(map(show, value))}]" if isinstance(value, list | tuple) else repr(value)


def case(op, /, *args, **kwargs):
    _random.seed(0)
    return Case(op, args, kwargs)


def program(op, function, *arrays):
    """For an op that takes functions: `function(keras, *arrays)` beside the program of its name in programs.cpp."""
    return replace(case(op, *arrays), program=function)


def array(values, dtype=None):
    return narrowed(np.array(values, dtype))


def narrowed(values):
    return values.astype(values.dtype.name.replace("64", "32"))


def floats(*shape, low=-2.0, high=2.0, dtype="float32"):
    return array(_random.uniform(low, high, shape), dtype)


def ints(*shape, low=0, high=10, dtype="int32"):
    return array(_random.randint(low, high, shape, "int64"), dtype)


def bools(*shape):
    return array(_random.randint(0, 2, shape), "bool")


def load_cases(wanted=()):
    """Those of the families or ops named, or all."""
    paths = sorted((Path(__file__).parent / "cases").glob("*.py"))
    if wanted and set(wanted) <= {path.stem for path in paths}:
        paths = [path for path in paths if path.stem in wanted]
    cases = []
    for path in paths:
        _random.seed(0)
        cases += [replace(each, family=path.stem) for each in runpy.run_path(str(path))["CASES"]]
    return [each for each in cases if not wanted or {each.family, each.op} & set(wanted)]
