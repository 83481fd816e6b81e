"""All that a run is at one moment: the model, the place in the data, the progress and the callbacks."""

import warnings
from typing import Any

from keras_kerata.backup.callback_states import states_of
from keras_kerata.backup.identity import first_difference, identity_of
from keras_kerata.backup.model_state import ModelState
from keras_kerata.backup.plain import NotPlain, freeze, global_randomness, set_global_randomness, thaw
from keras_kerata.backup.position import Position
from keras_kerata.src.trainer.fitting import Run
from keras_kerata.src.trainer.windows import checksum

State = dict[str, Any]


def _frozen_logs(logs: dict[str, Any]) -> Any:
    def entry(name: str) -> list[Any]:
        try:
            return [name, freeze(logs[name])]
        except NotPlain:
            return [name, str(logs[name])]

    return ["dict", [entry(name) for name in logs]]


class Snapshots:
    def __init__(self, run: Run, saved: State | None, rates: list[float]) -> None:
        """Comes before the data is first read, which then draws the random numbers that it drew in the saved run."""
        if saved:
            set_global_randomness(saved["first_randomness"])
        self._run = run
        self._first_randomness = global_randomness()
        self._positions = [Position(feed) for feed in (run.feed, run.validation) if feed]
        self._first_batch = run.feed.first_batch()
        self._first_checksum = checksum(self._first_batch.arrays)
        self._identity = identity_of(run, self._first_batch, rates)

    def begin(self) -> None:
        """Comes after `on_train_begin`."""
        self._model = ModelState(self._run.model, self._first_batch.window())
        self._compilation = self._run.model._compile_config
        self._callbacks = states_of(self._run.callbacks.callbacks)

    def fetch(self, state: State) -> bool:
        """Brings the state to the host, and gives whether its weights are finite."""
        return self._model.fetch(state["model"])

    def take(self) -> State:
        progress = self._run.progress
        return {
            "identity": self._identity,
            "was_compiled_again": self._run.model._compile_config is not self._compilation,
            "first_randomness": self._first_randomness,
            "first_batch": self._first_checksum,
            "randomness": global_randomness(),
            "positions": [position.save() for position in self._positions],
            "epoch": progress.epoch,
            "phase": progress.phase,
            "total_steps": progress.total_steps,
            "step_logs": _frozen_logs(progress.step_logs),
            "epoch_logs": _frozen_logs(progress.epoch_logs),
            "stop_training": bool(self._run.model.stop_training),
            "model": self._model.save(),
            "callbacks": {name: callback.save() for name, callback in self._callbacks.items()},
        }

    def misfit(self, state: State) -> str | None:
        """Why the run cannot go on from this state."""
        if (begun := state["epoch"] + (state["phase"] != "before")) > self._run.epochs:
            return f"it has reached epoch {begun}, and this one has {self._run.epochs}"
        if state["was_compiled_again"]:
            return "a callback had compiled its model again, which cannot be resumed, as a second `fit` can"
        saved_types = self._model.types(state["model"])
        return first_difference(state["identity"] + saved_types, self._identity + self._model.types())

    def restore(self, state: State) -> None:
        run, progress = self._run, self._run.progress
        progress.epoch, progress.phase, progress.total_steps = state["epoch"], state["phase"], state["total_steps"]
        progress.step_logs, progress.epoch_logs = thaw(state["step_logs"]), thaw(state["epoch_logs"])
        self._restore_values(state)
        if progress.phase != "before":
            # Callbacks prepare there what they need in an epoch. What else they do, such as halve a rate, is undone.
            run.callbacks.on_epoch_begin(progress.epoch)
            self._restore_values(state)
        are_exact = [each.restore(saved) for each, saved in zip(self._positions, state["positions"], strict=True)]
        if not all(are_exact) or state["first_batch"] != self._first_checksum:
            warnings.warn(
                f"The {type(run.feed.source).__name__} gives other batches than before the checkpoint. If it is random "
                "it needs a seed. The run goes on from the same step, but will not end exactly as an unbroken one.",
                stacklevel=1,
            )
        set_global_randomness(state["randomness"])

    def _restore_values(self, state: State) -> None:
        self._model.restore(state["model"])
        self._run.model.stop_training = state["stop_training"]
        for name in self._callbacks.keys() & state["callbacks"].keys():
            self._callbacks[name].restore(state["callbacks"][name])
