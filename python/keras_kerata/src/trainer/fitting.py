"""The loop over the epochs of `fit`, which a `Keeper` can save between any two steps and take up again."""

import contextlib
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from keras.src import callbacks as keras_callbacks
from keras.src import tree

from keras_kerata.src.trainer.feed import Feed
from keras_kerata.src.trainer.loop import run_epoch
from keras_kerata.src.trainer.modes import TRAIN


@dataclass
class Progress:
    epoch: int = 0
    phase: Literal["before", "steps", "after"] = "before"  # What of that epoch comes next.
    total_steps: int = 0
    step_logs: Any = field(default_factory=dict)
    epoch_logs: dict[str, Any] = field(default_factory=dict)


@dataclass
class Run:
    model: Any
    feed: Feed
    validation: Feed | None
    epochs: int
    callbacks: Any = None
    progress: Progress = field(default_factory=Progress)


class Keeper(keras_callbacks.Callback):  # type: ignore[misc]
    """A callback that `fit` tells where its run can be saved. This one keeps nothing."""

    def keeping(self, run: Run) -> contextlib.AbstractContextManager[None]:
        """Surrounds the run, from before its data is first read."""
        return contextlib.nullcontext()

    def resume(self) -> None:
        """Comes after `on_train_begin`, and may move the run on."""

    def room(self) -> int:
        """The most steps that may pass before `at_rest`."""
        return sys.maxsize

    def at_rest(self) -> None:
        """The run can be saved."""

    def before_validation(self) -> None:
        """The run can be saved, and then not until the epoch has ended."""

    def while_validating(self) -> None:
        """Comes between the calls of the validation."""

    def at_end(self) -> None:
        """The run can be saved, and all that is left of it is `on_train_end`."""


def keeper_among(callbacks: Any) -> Keeper:
    listed = callbacks.callbacks if isinstance(callbacks, keras_callbacks.CallbackList) else tree.flatten(callbacks)
    keepers = [callback for callback in listed if isinstance(callback, Keeper)]
    if len(keepers) > 1:
        raise ValueError("`fit` takes one keras_kerata.BackupAndRestore, and was given several.")
    return keepers[0] if keepers else Keeper()


def run_epochs(run: Run, keeper: Keeper, validate: Callable[[int], dict[str, Any]]) -> None:
    model, feed, callbacks, progress = run.model, run.feed, run.callbacks, run.progress
    is_resumed_at_end = progress.phase == "before" and progress.total_steps > 0 and model.stop_training
    while progress.epoch < run.epochs and not is_resumed_at_end:
        if progress.phase == "before":
            model.reset_metrics()
            callbacks.on_epoch_begin(progress.epoch)
            feed.begin_epoch()
            progress.phase = "steps"
        if progress.phase == "steps":
            _look_again(feed, callbacks)
            before = progress.total_steps - feed.step
            for outputs in run_epoch(model, TRAIN, feed, callbacks, keeper.room):
                progress.step_logs, progress.total_steps = outputs[-1], before + feed.step
                if not model.stop_training:
                    keeper.at_rest()
            progress.phase = "after"
        logs = dict(model._get_metrics_result_or_logs(progress.step_logs))
        logs |= {f"val_{name}": value for name, value in validate(progress.epoch).items()}
        callbacks.on_epoch_end(progress.epoch, logs)
        progress.epoch, progress.phase, progress.epoch_logs = progress.epoch + 1, "before", logs
        if model.stop_training or progress.epoch == run.epochs:
            break
        keeper.at_rest()
    keeper.at_end()


def _look_again(feed: Feed, callbacks: Any) -> None:
    """A callback of the user's may have written to the arrays, as one that weights the samples anew does."""

    def is_the_users(callback: Any) -> bool:
        is_library = type(callback).__module__.startswith(("keras.", "keras_kerata."))
        return not is_library or isinstance(callback, keras_callbacks.LambdaCallback)

    if feed.tables and any(map(is_the_users, callbacks.callbacks)):
        feed.tables.look_again()
