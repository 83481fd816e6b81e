"""Batches on the host, and the form in which a call to the device gets several of them."""

import zlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from keras.src import tree
from keras.src.trainers.data_adapters import data_adapter_utils
from numpy.typing import NDArray

from keras_kerata import _native
from keras_kerata.src.tensor import Tensor, borrow, convert_to_tensor

Array = NDArray[Any]

# These bound what one call sends, and are large enough that a call's overhead does not show.
MOST_STACKED_BYTES = 4 << 20
MOST_STACKED_BYTES_ON_HOST = 256 << 10  # A call is cheap there, and copying is not.
MOST_STACKED_STEPS = 256


class Outline:
    """The nesting of a batch, without its arrays."""

    def __init__(self, batch: Any) -> None:
        self._nest = tree.map_structure(lambda leaf: None if leaf is None else ..., batch)
        self.key = repr(self._nest)

    def fill(self, arrays: Iterable[Any]) -> Any:
        rest = iter(arrays)
        return tree.map_structure(lambda leaf: None if leaf is None else next(rest), self._nest)


def leaves_of(batch: Any) -> list[Any]:
    return [leaf for leaf in tree.flatten(batch) if leaf is not None]


class Window(NamedTuple):
    """The batches of one call."""

    outline: Outline
    arguments: list[Tensor]
    form: _native.Form = _native.Form.SINGLE
    steps: int = 1
    index_counts: tuple[int | None, ...] = ()  # For each table of whole numbers from 0 up to some count, that count.

    @classmethod
    def of(cls, batch: Any) -> "Window":
        return cls(Outline(batch), [convert_to_tensor(leaf) for leaf in leaves_of(batch)])

    def batch(self) -> Any:
        """That of a window with room for just one. It shares no memory with the user's arrays."""
        if self.form is _native.Form.GATHERED:
            *tables, order = self.arguments
            columns = [table.take(order[0], axis=0) for table in tables]
        else:
            columns = self.arguments
        return self.outline.fill(convert_to_tensor(column.numpy()) for column in columns)


class Batch(NamedTuple):
    outline: Outline
    arrays: list[Array]

    @classmethod
    def of(cls, batch: Any) -> "Batch":
        dense = (leaf.toarray() if data_adapter_utils.is_scipy_sparse(leaf) else leaf for leaf in leaves_of(batch))
        return cls(Outline(batch), [np.asarray(leaf) for leaf in dense])

    @property
    def kind(self) -> tuple[object, ...]:
        return self.outline.key, [(array.shape, array.dtype) for array in self.arrays]

    def window(self) -> Window:
        """A copy, since a stream may fill the same arrays again."""
        return Window(self.outline, [convert_to_tensor(array) for array in self.arrays])


def stacked(outline: Outline, stacks: Sequence[Array], steps: int) -> Window:
    return Window(outline, [borrow(stack) for stack in stacks], _native.Form.STACKED, steps)


def stack_capacity(batch_bytes: int, placement: _native.Placement) -> int:
    most_bytes = MOST_STACKED_BYTES_ON_HOST if _native.is_host(placement) else MOST_STACKED_BYTES
    return max(1, min(most_bytes // max(batch_bytes, 1), MOST_STACKED_STEPS))


def bytes_of(array: Array) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def checksum(arrays: Iterable[Array]) -> int:
    total = 0
    for array in map(np.atleast_1d, arrays):
        rows = max(1, MOST_STACKED_BYTES * len(array) // max(array.nbytes, 1))  # A view may be too large to copy whole.
        for first in range(0, len(array), rows):
            total = zlib.crc32(bytes_of(array[first : first + rows]), total)
    return total
