"""Keras's variable, over one of Kerata's."""

from typing import Any

from keras.src.backend.common import KerasVariable

from keras_kerata import _native
from keras_kerata.src.tensor import DTypeLike, Tensor, TensorLike, convert_to_tensor

# Stands for the variables whose `trainable` is not what they were made with.
_flipped: set[object] = set()


def flipped_variables() -> frozenset[object]:
    """Changes whenever a variable is frozen or thawed, and changes back when that is undone."""
    return frozenset(_flipped)


class Variable(KerasVariable):  # type: ignore[misc]
    """A compiled step takes the variables that it reads as hidden state, and updates them in place."""

    handle: _native.Variable
    _trainable: bool
    _has_value = False

    @property
    def trainable(self) -> bool:
        return self._trainable

    @trainable.setter
    def trainable(self, value: bool) -> None:
        if bool(value) != self._trainable:
            _flipped.symmetric_difference_update({self.__dict__.setdefault("_token", object())})
        self._trainable = bool(value)

    @property
    def _value(self) -> Tensor | None:
        return self.handle.value() if self._has_value else None

    @_value.setter
    def _value(self, value: TensorLike | None) -> None:
        if value is None:  # Keras puts off the first value of a variable that is made in a StatelessScope.
            self._has_value = False
        else:
            self._direct_assign(value)

    def _initialize(self, value: TensorLike) -> None:
        self.handle = _native.Variable(convert_to_tensor(value, self._dtype), self.path)
        self._has_value = True

    def _initialize_with_initializer(self, initializer: Any) -> None:
        with _native.PausedTrace():
            self._initialize(initializer(self._shape, dtype=self._dtype))

    def _direct_assign(self, value: TensorLike) -> None:
        if self._has_value:
            self.handle.assign(convert_to_tensor(value))
        else:
            self._initialize(value)

    def _convert_to_tensor(self, value: TensorLike, dtype: DTypeLike = None) -> Tensor:
        return convert_to_tensor(value, dtype)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"handle": self._value}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if self._has_value:
            self._initialize(state["handle"])
