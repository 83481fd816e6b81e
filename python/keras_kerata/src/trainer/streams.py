"""A pass over data that comes a batch at a time."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from keras_kerata import _native
from keras_kerata.src.trainer.windows import Batch, Window, stack_capacity, stacked


class StreamPass:
    def __init__(self, batches: Iterable[Any], placement: _native.Placement) -> None:
        self._batches = (Batch.of(batch) for batch in batches)
        self._placement = placement
        self.position = 0  # The batches that have been taken.
        self.last: Batch | None = None  # The last one that was read.
        self.is_ahead = False  # Whether that has yet to be taken.

    def peek(self) -> Batch | None:
        if not self.is_ahead:
            batch = next(self._batches, None)
            if batch is None:
                return None
            self.last, self.is_ahead = batch, True
        return self.last

    def take(self, most: int, capacity: int) -> Window | None:
        """Up to `most` batches of one shape, in a window with room for at most `capacity`."""
        first = self.peek()
        if first is None:
            return None
        capacity = min(capacity, stack_capacity(sum(array.nbytes for array in first.arrays), self._placement))
        if capacity == 1:
            self.skip(1)
            return first.window()
        kind = first.kind
        stacks = [np.zeros((capacity, *array.shape), array.dtype) for array in first.arrays]
        steps = 0
        while steps < min(most, capacity) and (batch := self.peek()) and batch.kind == kind:
            for stack, array in zip(stacks, batch.arrays, strict=True):
                stack[steps] = array
            self.skip(1)
            steps += 1
        return stacked(first.outline, stacks, steps)

    def skip(self, steps: int) -> None:
        for _ in range(steps):
            self.peek()
            self.is_ahead = False
        self.position += steps
