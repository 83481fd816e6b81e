"""The state of the other callbacks: those of their attributes that have changed since the run began."""

import warnings
from collections import Counter
from pathlib import Path
from typing import Any

from keras.src import callbacks as keras_callbacks
from keras.src.callbacks.monitor_callback import MonitorCallback

from keras_kerata.backup.plain import NotPlain, fingerprint, freeze, thaw
from keras_kerata.src.trainer.fitting import Keeper
from keras_kerata.src.variable import Variable


def _frozen(value: Any) -> Any:
    return freeze(value.value if isinstance(value, Variable) else value)


class CallbackState:
    """What has not changed is left out, so the options of the program that resumes hold."""

    def __init__(self, callback: Any) -> None:
        self._callback = callback
        self._first: dict[str, str] = {}
        self._opaque: dict[str, Any] = {}  # What cannot be saved.
        for name, value in self._attributes().items():
            try:
                self._first[name] = fingerprint(_frozen(value))
            except NotPlain:
                self._opaque[name] = value

    def _attributes(self) -> dict[str, Any]:
        # With its first comparison, a monitor changes the sign of `min_delta`.
        derived = {"monitor_op", "min_delta"} if isinstance(self._callback, MonitorCallback) else set()
        return {name: value for name, value in vars(self._callback).items() if name not in {"params", *derived}}

    def save(self) -> dict[str, Any]:
        callback, changed = self._callback, {}
        for name, value in self._attributes().items():
            try:
                frozen = _frozen(value)
            except NotPlain:
                if value is not self._opaque.get(name):
                    self._tell_of(name, value)
                continue
            if self._first.get(name) != fingerprint(frozen):
                changed[name] = frozen
        state: dict[str, Any] = {"attributes": changed, "compares": getattr(callback, "monitor_op", None) is not None}
        if isinstance(callback, keras_callbacks.CSVLogger) and Path(callback.filename).is_file():
            state["csv"] = Path(callback.filename).read_bytes().decode()
        return state

    def restore(self, state: dict[str, Any]) -> None:
        callback = self._callback
        for name, frozen in state["attributes"].items():
            old = getattr(callback, name, None)
            if isinstance(old, Variable):
                old.assign(thaw(frozen))
            else:
                setattr(callback, name, thaw(frozen, old))
        if state["compares"] and isinstance(callback, MonitorCallback) and callback.monitor_op is None:
            callback._set_monitor_op()
        if "csv" in state:
            callback.csv_file.seek(0)
            callback.csv_file.truncate()
            callback.csv_file.write(state["csv"])
            callback.csv_file.flush()
            callback.append_header = not state["csv"]

    def _tell_of(self, name: str, value: Any) -> None:
        kind = type(self._callback)
        if not kind.__module__.startswith("keras."):  # Those have only files and writers, which they open again.
            message = f"{kind.__name__}.{name} is a {type(value).__name__}, which a checkpoint cannot hold"
            warnings.warn(f"{message}: a resumed run will start with it as a new run does", stacklevel=1)


def states_of(callbacks: list[Any]) -> dict[str, CallbackState]:
    """By class, and place among those of that class."""
    counts: Counter[str] = Counter()
    states = {}
    for callback in callbacks:
        if not isinstance(callback, Keeper | keras_callbacks.ProgbarLogger):
            name = type(callback).__name__
            counts[name] += 1
            states[f"{name} {counts[name]}"] = CallbackState(callback)
    return states
