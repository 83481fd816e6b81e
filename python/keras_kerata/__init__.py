"""Kerata as a backend of Keras 3. Keras itself imports `keras_kerata.src`."""

import importlib
import os
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from keras_kerata._native import Error, InputError
    from keras_kerata.backup import BackupAndRestore
    from keras_kerata.src.devices import shard
    from keras_kerata.src.exporting import export
    from keras_kerata.src.function import function
    from keras_kerata.src.gradients import value_and_grad
    from keras_kerata.src.tensor import Tensor, from_dlpack

__all__ = [
    "BackupAndRestore",
    "Error",
    "InputError",
    "Tensor",
    "export",
    "from_dlpack",
    "function",
    "shard",
    "use",
    "value_and_grad",
]

# These import Keras, which must wait until the backend is chosen.
_HOMES = {
    "BackupAndRestore": "backup",
    "Error": "_native",
    "InputError": "_native",
    "Tensor": "src.tensor",
    "export": "src.exporting",
    "from_dlpack": "src.tensor",
    "function": "src.function",
    "shard": "src.devices",
    "value_and_grad": "src.gradients",
}


def use() -> None:
    """Makes Kerata the backend of Keras, in this process and those that it starts. Comes before `import keras`."""
    if "keras" in sys.modules and (backend := sys.modules["keras"].backend.backend()) != "kerata":
        raise RuntimeError(f"Keras is already imported, on {backend}: call keras_kerata.use() before `import keras`")
    os.environ.update(KERAS_BACKEND="kerata", KERAS_ALLOW_UNOFFICIAL_BACKEND="1")


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'keras_kerata' has no attribute {name!r}")
        use()
        importlib.import_module("keras")
        return getattr(importlib.import_module(f"keras_kerata.{_HOMES[name]}"), name)
