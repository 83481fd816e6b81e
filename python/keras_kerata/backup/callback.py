"""The callback, which decides when a run is saved."""

import atexit
import contextlib
import os
import sys
import time
import warnings
import weakref
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from keras.src.utils import io_utils

from keras_kerata._native import InputError, remove_after_success
from keras_kerata.backup.files import Folder
from keras_kerata.backup.identity import starting_rates
from keras_kerata.backup.signals import Signals
from keras_kerata.backup.snapshots import Snapshots
from keras_kerata.src.trainer.fitting import Keeper, Run

# A program that is started again makes all its calls of `fit` again, so each has a folder, which outlives it.
_finished_fits: Counter[Path] = Counter()
# With the model, and the rates that it began with: callbacks change those, and the same model may be told to go on.
_unfinished: dict[Path, tuple[weakref.ref[Any], list[float]]] = {}
_removed_at_exit: list[Path] = []


@atexit.register
def _remove_finished() -> None:
    if _unfinished or hasattr(sys, "last_value"):  # Python notes there an exception that nothing has caught.
        return
    for path in filter(Path.is_dir, _removed_at_exit):
        with contextlib.suppress(InputError), contextlib.closing(Folder(path)) as folder:  # Unless a run is using it.
            remove_after_success([os.fsencode(own) for own in folder.own_paths()])


class BackupAndRestore(Keeper):
    """Saves all of a run, and makes `fit` go on from the latest checkpoint as if it had never stopped.

    Args:
        backup_dir: The folder. A program's first `fit` uses `fit-1` in it, its second `fit-2`, and so on.
        save_freq: Also saves at every multiple of this many steps, or with "epoch" after each epoch.
        save_seconds: Saves when this long has passed since the last save.
        delete_checkpoint: Whether the checkpoints are removed when the program ends, if it has finished every `fit`
            and exits with 0. By default they are, except under `kerata job`.
        handle_signals: Whether SIGTERM and SIGHUP make `fit` save and exit with 75, and Ctrl-C makes it save first.
    """

    def __init__(
        self,
        backup_dir: str | os.PathLike[str] = "run",
        save_freq: int | Literal["epoch"] | None = None,
        save_seconds: float = 300,
        delete_checkpoint: bool | None = None,
        handle_signals: bool = True,
    ) -> None:
        super().__init__()
        if not os.fspath(backup_dir) or "://" in os.fspath(backup_dir):
            raise ValueError(f"`backup_dir` must be a folder of this machine, not {backup_dir!r}")
        if save_freq not in (None, "epoch") and not (isinstance(save_freq, int) and save_freq > 0):
            raise ValueError(f"`save_freq` must be None, 'epoch' or a number of steps from 1 up, not {save_freq!r}")
        if not save_seconds >= 0:
            raise ValueError(f"`save_seconds` must be at least 0, not {save_seconds!r}")
        self.backup_dir = Path(backup_dir)
        self.save_freq = save_freq
        self.save_seconds = save_seconds
        # A job's machine may vanish after the program has ended, and before its outputs have been fetched.
        self.delete_checkpoint = "KERATA_MACHINE" not in os.environ if delete_checkpoint is None else delete_checkpoint
        self.handle_signals = handle_signals

    @contextlib.contextmanager
    def keeping(self, run: Run) -> Iterator[None]:
        root = self.backup_dir.resolve()
        path = root / f"fit-{_finished_fits[root] + 1}"
        self._run, self._signals = run, Signals()
        self._before_validation: dict[str, Any] | None = None
        signals = self._signals if self.handle_signals else contextlib.nullcontext()
        with contextlib.closing(Folder(path)) as self._folder, signals:
            if path not in _unfinished or _unfinished[path][0]() is not run.model:
                _unfinished[path] = weakref.ref(run.model), starting_rates(run.model)
            self._latest = self._folder.latest()
            self._snapshots = Snapshots(run, self._latest[1] if self._latest else None, _unfinished[path][1])
            try:
                yield
            finally:
                del self._run, self._snapshots
                self._latest = self._before_validation = None
        if self._signals.received:  # It came after the last save.
            self._signals.leave()
        del _unfinished[path]
        _finished_fits[root] += 1
        if self.delete_checkpoint:
            _removed_at_exit.append(path)

    def resume(self) -> None:
        progress = self._run.progress
        self._snapshots.begin()
        self._saved_place: tuple[int, int, str] | None = None
        if self._latest:
            (path, state), self._latest = self._latest, None
            if refusal := self._snapshots.misfit(state):
                raise InputError(f"{path} is of another run: {refusal}. Name another folder, or remove {path.parent}")
            self._snapshots.restore(state)
            self._saved_place = self._place()
            io_utils.print_msg(f"Going on from {path}")
        self._saved_time, self._saved_steps = time.monotonic(), progress.total_steps

    def room(self) -> int:
        every = self.save_freq
        return every - self._run.progress.total_steps % every if isinstance(every, int) else sys.maxsize

    def at_rest(self) -> None:
        self._before_validation = None
        progress, every = self._run.progress, self.save_freq
        if (
            self._signals.received
            or time.monotonic() - self._saved_time >= self.save_seconds
            or (every == "epoch" and progress.phase == "before")
            or (isinstance(every, int) and progress.total_steps // every > self._saved_steps // every)
        ):
            self._save(self._snapshots.take())

    def before_validation(self) -> None:
        if self.handle_signals:
            self._before_validation = self._snapshots.take()

    def while_validating(self) -> None:
        if self._signals.received and self._before_validation:
            self._save(self._before_validation)

    def at_end(self) -> None:
        self._before_validation = None
        if self._place() != self._saved_place:
            self._save(self._snapshots.take())

    def _place(self) -> tuple[int, int, str]:
        progress = self._run.progress
        return progress.total_steps, progress.epoch, progress.phase

    def _save(self, state: dict[str, Any]) -> None:
        progress = self._run.progress
        try:
            if self._snapshots.fetch(state):
                self._folder.write(progress.total_steps, progress.epoch, state)
            else:
                warnings.warn("A weight is NaN or infinite, so no checkpoint is written.", stacklevel=1)
        except OSError as error:
            if self._signals.received:
                raise
            warnings.warn(f"No checkpoint was written to {self._folder.path}: {error}", stacklevel=1)
        self._saved_time, self._saved_steps = time.monotonic(), progress.total_steps
        if self._signals.received:
            self._signals.leave()
