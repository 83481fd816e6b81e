"""Data that is arrays in memory, and passes over it."""

from functools import cached_property
from typing import Any

import numpy as np
from keras.src.trainers.data_adapters import array_slicing, data_adapter_utils
from keras.src.trainers.data_adapters.array_data_adapter import ArrayDataAdapter

from keras_kerata import _native
from keras_kerata.src.tensor import Tensor, borrow
from keras_kerata.src.trainer.windows import (
    Array,
    Batch,
    Outline,
    Window,
    checksum,
    leaves_of,
    stack_capacity,
    stacked,
)

MOST_ORDER_ENTRIES = 1 << 15
MOST_SEARCHED_BYTES = 64 << 20  # The step checks the indices in a larger table.


def is_plain(adapter: Any) -> bool:
    """Whether the adapter holds dense arrays, and reads all their rows in turn or in one shuffled order."""
    if type(adapter) is not ArrayDataAdapter or adapter._shuffle == "batch" or adapter._num_data_shards > 1:
        return False
    return not any(
        data_adapter_utils.is_scipy_sparse(leaf)
        or data_adapter_utils.is_jax_sparse(leaf)
        or data_adapter_utils.is_tensorflow_sparse(leaf)
        or data_adapter_utils.is_tensorflow_ragged(leaf)
        for leaf in leaves_of(adapter._inputs)
    )


def index_count(table: Array) -> int | None:
    """The least count that the table's values are below, if they are whole and none is negative."""
    if table.dtype.kind not in "iuf" or not 0 < table.nbytes <= MOST_SEARCHED_BYTES:
        return None
    # Most tables of floats give themselves away in their first row.
    if table.dtype.kind == "f" and any((part != np.floor(part)).any() for part in (table[:1], table)):
        return None
    most = table.max()
    return int(most) + 1 if table.min() >= 0 and most < 1 << 24 else None


class Tables:
    """The arrays of Keras's adapter. Those that are `read_often` stay on the device, and a step gathers its rows."""

    def __init__(self, adapter: Any, placement: _native.Placement, read_often: bool) -> None:
        self._adapter = adapter
        self._read_often = read_often
        self.placement = placement
        self.outline = Outline(adapter._inputs)
        self.rows: int = adapter._num_samples
        self.batch_size: int = adapter.batch_size
        self._placed_checksum: int | None = None

    @cached_property
    def arrays(self) -> list[Array]:
        sliceables = leaves_of(array_slicing.convert_to_sliceable(self._adapter._inputs, target_backend="numpy"))
        return [np.asarray(sliceable.convert_to_numpy(sliceable.array)) for sliceable in sliceables]

    @cached_property
    def stack_capacity(self) -> int:
        return stack_capacity(sum(array[: self.batch_size].nbytes for array in self.arrays), self.placement)

    @cached_property
    def resident(self) -> tuple[list[Tensor], tuple[int | None, ...]] | None:
        """The tables on the device, and their index counts."""
        # A step over tables serves one number of rows, which is not worth it for as few as one call can send.
        if not self._read_often or self.rows <= self.stack_capacity * self.batch_size:
            return None
        is_host = _native.is_host(self.placement)
        copied = (array for array in self.arrays if not (is_host and array.flags.c_contiguous and array.itemsize <= 4))
        if sum(array.nbytes for array in copied) > _native.memory_bytes(self.placement) / 8 or self.rows >= 1 << 31:
            return None
        tables = [_native.place(borrow(array), self.placement) for array in self.arrays]
        return tables, tuple(map(index_count, self.arrays))

    def look_again(self) -> None:
        """Takes in whatever has been written to the user's arrays."""
        vars(self).pop("arrays", None)
        if not _native.is_host(self.placement):
            before, self._placed_checksum = self._placed_checksum, checksum(self.arrays)
            if before == self._placed_checksum:
                return
        vars(self).pop("resident", None)

    def first_batch(self) -> Batch | None:
        return Batch(self.outline, [array[: self.batch_size] for array in self.arrays]) if self.rows else None


class TablePass:
    def __init__(self, tables: Tables, seed: int | None) -> None:
        self._tables = tables
        self._seed = seed
        self.position = 0  # The batches that have been taken.

    @cached_property
    def _order(self) -> Array | None:
        """That of Keras's adapter."""
        return None if self._seed is None else np.random.default_rng(self._seed).permutation(self._tables.rows)

    def take(self, most: int, capacity: int) -> Window | None:
        """Up to `most` batches of one shape, in a window with room for at most `capacity`."""
        tables, size = self._tables, self._tables.batch_size
        first = self.position * size
        if first >= tables.rows:
            return None
        whole_batches = (tables.rows - first) // size
        resident = tables.resident if whole_batches else None
        room = max(1, MOST_ORDER_ENTRIES // size) if resident else tables.stack_capacity
        capacity = min(capacity, room) if whole_batches else 1
        steps = min(most, capacity, whole_batches or 1)
        self.position += steps
        span = slice(first, first + steps * size)

        def stack(rows: Array) -> Array:
            batches = rows.reshape(steps, size, *rows.shape[1:])
            if steps == capacity:
                return batches
            padded = np.zeros((capacity, *batches.shape[1:]), rows.dtype)
            padded[:steps] = batches
            return padded

        if resident:
            placed, index_counts = resident
            order = np.arange(span.start, span.stop) if self._order is None else self._order[span]
            arguments = [*placed, borrow(stack(order.astype(np.int32)))]
            return Window(tables.outline, arguments, _native.Form.GATHERED, steps, index_counts)
        columns = [array[span if self._order is None else self._order[span]] for array in tables.arrays]
        if capacity == 1:
            return Window(tables.outline, [borrow(column) for column in columns])
        return stacked(tables.outline, [stack(column) for column in columns], steps)

    def skip(self, steps: int) -> None:
        self.position += steps
