"""Carries the assignments under a `keras.StatelessScope` out of a traced body.

The library carries a variable's own assignments. Those that a scope takes in its stead go into a dictionary, which it
cannot see, so they become further results.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from keras.src import tree
from keras.src.backend.common import AutocastScope, KerasVariable, StatelessScope, get_stateless_scope

from keras_kerata.src.tensor import Tensor

T = TypeVar("T")


class _BodyScope(StatelessScope):  # type: ignore[misc]
    def __init__(self, outer: StatelessScope, assigned: dict[int, KerasVariable]) -> None:
        super().__init__(collect_losses=outer.collect_losses)
        self.state_mapping, self.losses, self.assigned = dict(outer.state_mapping), outer.losses, assigned

    def add_update(self, update: tuple[KerasVariable, Tensor]) -> None:
        self.assigned.setdefault(id(update[0]), update[0])
        super().add_update(update)


def stored_value(variable: KerasVariable) -> Tensor:
    """In the variable's own type, whatever a layer with mixed precision would cast it to."""
    with AutocastScope(None):
        value: Tensor = variable.value
    return value


def read_variables(structure: Any) -> Any:
    return tree.map_structure(lambda x: x.value if isinstance(x, KerasVariable) else x, structure)


class ScopedAssignments:
    """Those of the bodies of one op. Outside a scope there are none."""

    def __init__(self) -> None:
        self._outer = get_stateless_scope()
        self._assigned: dict[int, KerasVariable] = {}

    def __len__(self) -> int:
        return len(self._assigned)

    def values(self) -> list[Tensor]:
        return [stored_value(variable) for variable in self._assigned.values()]

    def call(self, body: Callable[[], T], starts: Sequence[Tensor] = ()) -> tuple[T, list[Tensor]]:
        """What the body gives, and the values after it of all the variables that have been seen assigned."""
        if self._outer is None:
            return body(), []
        with _BodyScope(self._outer, self._assigned) as scope:
            scope.state_mapping.update(zip(self._assigned, starts, strict=False))
            return body(), self.values()

    def settle(self, values: Sequence[Tensor]) -> None:
        for update in zip(self._assigned.values(), values, strict=True):
            self._outer.add_update(update)
