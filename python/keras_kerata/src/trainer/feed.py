"""Cuts the data that `fit`, `evaluate` and `predict` are given into epochs, as Keras does, and those into windows."""

import sys
from collections.abc import Callable
from functools import cached_property
from typing import Any

from keras.src.trainers.epoch_iterator import EpochIterator

from keras_kerata.src.devices import current_placement
from keras_kerata.src.trainer.streams import StreamPass
from keras_kerata.src.trainer.tables import TablePass, Tables, is_plain
from keras_kerata.src.trainer.windows import Batch, Window


class Feed:
    """With `steps_per_epoch` an epoch takes the pass over the data up where the last one left it."""

    def __init__(self, source: Any, read_often: bool = False, **options: Any) -> None:
        """`options` are those of Keras's `EpochIterator`."""
        self.source = source
        self.options = options
        self.placement = current_placement()
        self._read_often = read_often
        self._length: int | None = None
        self._first_batch: Batch | None = None
        self._last_step = 0
        self.step = 0  # The batches taken in this epoch.
        self.passes = 0  # Those that have begun.
        self.current: StreamPass | TablePass | None = None
        self.before_event: Callable[[str], None] = lambda name: None  # Is told of each call that the data can see.

    @cached_property
    def _keras(self) -> Any:
        """Made late, since that reads from a generator."""
        return EpochIterator(self.source, **self.options)

    @property
    def adapter(self) -> Any:
        return self._keras.data_adapter

    @cached_property
    def tables(self) -> Tables | None:
        return Tables(self.adapter, self.placement, self._read_often) if is_plain(self.adapter) else None

    @property
    def steps(self) -> int | None:
        """Of an epoch, if that is known."""
        steps: int | None = self._keras.steps_per_epoch or self._length
        return steps

    def first_batch(self) -> Batch:
        if self._first_batch is None:
            self.before_event("first_batch")
            if self.tables:
                self._first_batch = self.tables.first_batch()
            else:
                self._first_batch = StreamPass(self.adapter.get_numpy_iterator(), self.placement).peek()
        if self._first_batch is None:
            raise ValueError("The dataset is empty.")
        return self._first_batch

    def rewind(self) -> None:
        self.before_event("rewind")
        self.current = None
        self._length = self.adapter.num_batches
        self.adapter.on_epoch_end()

    def begin_epoch(self) -> None:
        self.before_event("begin_epoch")
        self.adapter.on_epoch_begin()
        if not self._keras.steps_per_epoch:
            self.current = None
        stride = self._keras.steps_per_execution  # An execution that has begun is run whole.
        self._last_step = -(-self.steps // stride) * stride if self.steps else sys.maxsize
        self.step = 0

    def has_more(self) -> bool:
        """Whether the epoch goes on, as far as can be told without reading."""
        return self.step < self._last_step and not self._is_pass_over()

    def take(self, most: int, capacity: int) -> Window | None:
        """Up to `most` batches of one shape, in a window with room for at most `capacity`. None ends the epoch."""
        if not self.has_more():
            return None
        current = self.open_pass()
        left_in_pass = self._length - current.position if self._length else most
        window = current.take(min(most, self._last_step - self.step, left_in_pass), capacity)
        if window is None:
            self.end_pass()
        else:
            self.step += window.steps
        return window

    def warn_if_cut_short(self) -> None:
        if self.step < (self._keras.steps_per_epoch or 0):
            self._keras._interrupted_warning()

    def end_epoch(self) -> None:
        self.before_event("end_epoch")
        if self._is_pass_over():
            self.current = None
        self.adapter.on_epoch_end()

    def open_pass(self) -> StreamPass | TablePass:
        if self.current is None:
            self.passes += 1
            if self.tables:
                self.current = TablePass(self.tables, self.adapter._epoch if self.adapter._shuffle else None)
            else:
                self.current = StreamPass(self.adapter.get_numpy_iterator(), self.placement)
        return self.current

    def end_pass(self) -> None:
        """The epoch ends with it."""
        self.current = None
        self._last_step = self.step

    def _is_pass_over(self) -> bool:
        return self.current is not None and self.current.position >= (self._length or sys.maxsize)
