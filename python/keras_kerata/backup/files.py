"""A folder of checkpoints. Each is a zip archive of `version`, `run.json` and the bytes of its arrays."""

import fcntl
import json
import os
import struct
import warnings
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from keras_kerata._native import InputError
from keras_kerata.src.trainer.windows import Array, bytes_of

VERSION = 1
KEPT = 2
PARTIAL = ".kerata.partial"
# What zipfile makes of a wrong byte in one place or another.
DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, LookupError, RuntimeError, ValueError, OSError)


def write_checkpoint(file: Any, state: Any) -> None:
    """`state` is JSON, in which arrays and tensors may stand."""
    with zipfile.ZipFile(file, "w") as archive:

        def add(value: Any) -> dict[str, Any]:
            array, name = np.asarray(value), str(len(archive.filelist))
            with archive.open(name, "w", force_zip64=True) as member:
                member.write(bytes_of(array))
            return {"$array": name, "dtype": array.dtype.name, "shape": array.shape}

        archive.writestr("version", str(VERSION))
        archive.writestr("run.json", json.dumps(state, default=add), zipfile.ZIP_DEFLATED)


def read_checkpoint(file: Any) -> Any:
    with zipfile.ZipFile(file) as archive:

        def with_array(entry: dict[str, Any]) -> Array | dict[str, Any]:
            if "$array" not in entry:
                return entry
            return np.frombuffer(archive.read(entry["$array"]), entry["dtype"]).reshape(entry["shape"])

        if (version := int(archive.read("version"))) > VERSION:
            raise InputError(f"{file.name} has version {version} of the format, and this Kerata reads up to {VERSION}")
        return json.loads(archive.read("run.json"), object_hook=with_array)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class Folder:
    """One run uses it at a time. Its names are those of the C++ library, which `kerata job` knows."""

    def __init__(self, path: Path) -> None:
        self.path = path
        missing = [folder for folder in (path, *path.parents) if not folder.exists()]
        path.mkdir(parents=True, exist_ok=True)
        for folder in missing:
            _sync_folder(folder.parent)
        self._lock = (path / ".lock").open("a")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._lock.close()
            raise InputError(f"another run is using {path}") from None
        (path / PARTIAL).unlink(missing_ok=True)

    def close(self) -> None:
        fcntl.flock(self._lock, fcntl.LOCK_UN)  # A forked reader of data may still have the file open.
        self._lock.close()

    def checkpoints(self) -> list[Path]:
        return sorted(self.path.glob("step-*.ckpt"))

    def latest(self) -> tuple[Path, Any] | None:
        damaged: list[Path] = []
        for path in reversed(self.checkpoints()):
            with path.open("rb") as file:
                try:
                    state = read_checkpoint(file)
                except InputError:
                    raise
                except DAMAGE:
                    damaged.append(path)
                    continue
            for later in damaged:
                warnings.warn(f"{later} is damaged, so the run goes on from {path.name}", stacklevel=1)
                later.rename(later.with_name(f".damaged-{later.name}"))
            return path, state
        if damaged:
            raise InputError(f"every checkpoint in {self.path} is damaged; remove the folder to start again")
        return None

    def write(self, steps: int, epochs: int, state: Any) -> Path:
        path, partial = self.path / f"step-{steps:012}-epoch-{epochs:06}.ckpt", self.path / PARTIAL
        try:
            with partial.open("wb") as file:
                write_checkpoint(file, state)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        _sync_folder(self.path)
        for old in self.checkpoints()[:-KEPT]:
            old.unlink()
        return path

    def own_paths(self) -> list[Path]:
        """Its files, and then the folders, which go only if the user has put nothing else there."""
        return [
            *self.checkpoints(),
            *self.path.glob(".damaged-step-*"),
            self.path / ".lock",
            self.path,
            self.path.parent,
        ]
