"""The loop over an epoch's batches, for all three modes."""

import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from keras.src import callbacks as keras_callbacks
from keras.src import tree, utils

from keras_kerata.src.tensor import borrow
from keras_kerata.src.trainer.feed import Feed
from keras_kerata.src.trainer.function import StepFunction
from keras_kerata.src.trainer.modes import PREDICT, Mode

SECONDS_A_FRAME = 0.05
SAVERS = (keras_callbacks.ModelCheckpoint, keras_callbacks.BackupAndRestore)


def watches_batches(callback: Any, mode: Mode) -> bool:
    """Whether the callback could tell if it were not called for every execution."""
    kind = type(callback)
    if kind is keras_callbacks.CallbackList:
        return any(watches_batches(each, mode) for each in callback.callbacks)
    if kind is keras_callbacks.ProgbarLogger or (kind in SAVERS and callback.save_freq == "epoch"):
        return False
    return not all(utils.is_default(getattr(callback, hook, None)) for hook in mode.batch_hooks)


def joined(outputs: list[Any]) -> Any:
    """The predictions for several batches, as arrays."""
    return tree.map_structure(lambda *parts: np.concatenate([np.atleast_1d(part) for part in parts]), *outputs)


def run_epoch(
    model: Any, mode: Mode, feed: Feed, callbacks: Any, room: Callable[[], int] = lambda: sys.maxsize
) -> Iterator[list[Any]]:
    """Runs the rest of the feed's epoch. Between executions it yields the outputs of the last one's calls.

    An execution is `steps_per_execution` steps if a callback watches. Otherwise it is one call, of at most `room()`.
    """
    on_begin, on_end = (getattr(callbacks, hook) for hook in mode.batch_hooks[:2])
    is_watched = watches_batches(callbacks, mode)
    stride: int = model.steps_per_execution
    make_function: Callable[[], StepFunction] = getattr(model, f"make_{mode.name}_function")
    make_function().survey()
    bar = _Bar(callbacks, mode)

    while feed.has_more():
        first = feed.step
        if is_watched:
            on_begin(first)
        function = make_function()  # A callback may have compiled the model again.
        is_exact = is_watched or getattr(model, mode.stop_flag)
        last = first + (stride if is_exact else min(function.pace, room()))
        capacity = 1 if mode is PREDICT or not function.is_compiled else stride if is_watched else sys.maxsize
        outputs = []
        while feed.step < last and (window := feed.take(min(last - feed.step, function.pace), capacity)):
            outputs.append(function.run(window))
            if not is_exact:
                break
        if not outputs:
            break
        if not is_watched:
            bar.note(feed.step, outputs[-1])
        elif mode is PREDICT:
            on_end(last - 1, {"outputs": outputs[0] if stride == 1 else tree.map_structure(borrow, joined(outputs))})
        else:
            on_end(last - 1, outputs[-1])
        yield outputs
        if getattr(model, mode.stop_flag):
            break
    make_function().wait()
    bar.show()
    if not getattr(model, mode.stop_flag):
        feed.warn_if_cut_short()
        feed.end_epoch()


class _Bar:
    """Tells the progress bar, now and then, of the steps that no other callback watches."""

    def __init__(self, callbacks: Any, mode: Mode) -> None:
        self._bar = getattr(callbacks, "_progbar", None)
        self._on_end = getattr(callbacks, mode.batch_hooks[1])
        self._shows_logs = self._bar and self._bar.verbose == 1 and mode is not PREDICT
        self._unshown: tuple[int, Any] | None = None
        self._due = 0.0

    def note(self, steps: int, logs: Any) -> None:
        self._unshown = steps - 1, logs if self._shows_logs else None
        if time.monotonic() >= self._due:
            self.show()

    def show(self) -> None:
        if self._bar and self._unshown:
            self._on_end(*self._unshown)
        self._unshown, self._due = None, time.monotonic() + SECONDS_A_FRAME
