"""Python's values as JSON with arrays in it, so that nothing need be pickled."""

import json
import random
import sys
from collections import deque
from typing import Any

import numpy as np

from keras_kerata.src.tensor import Tensor, convert_to_tensor
from keras_kerata.src.trainer.windows import checksum


class NotPlain(Exception):
    """A value is more than numbers, text, arrays, random generators and the usual containers of those."""


def freeze(value: Any) -> Any:
    match value:
        case np.generic() if value.dtype.kind in "biufV" and not value.dtype.names:
            return ["scalar", np.asarray(value)]
        case None | bool() | int() | float() | str():
            return value
        case np.ndarray() if value.dtype.kind in "biufV" and not value.dtype.names:
            return ["array", value]
        case Tensor():
            return ["tensor", value]
        case dict():
            return ["dict", [[freeze(key), freeze(item)] for key, item in value.items()]]
        case list() | deque():
            return ["list", [freeze(item) for item in value]]
        case tuple() | set() if type(value) in (tuple, set):
            return [type(value).__name__, [freeze(item) for item in value]]
        case random.Random() if type(value) is random.Random:
            return ["Random", freeze(value.getstate())]
        case np.random.RandomState():
            return ["RandomState", freeze(value.get_state(legacy=False))]
        case np.random.Generator():
            return ["Generator", freeze(value.bit_generator.state)]
    raise NotPlain


def thaw(frozen: Any, old: Any = None) -> Any:
    """Where `old` is a container or a generator of that kind it takes the contents, since others may hold it too."""
    if not isinstance(frozen, list):
        return frozen
    kind, content = frozen
    if kind == "tensor":
        return convert_to_tensor(content)
    if kind in ("scalar", "array"):
        return content[()] if kind == "scalar" else np.array(content)
    if kind == "dict":
        result = old if isinstance(old, dict) else {}
        items = {(name := thaw(key)): thaw(item, result.get(name)) for key, item in content}
        result.clear()
        result.update(items)
        return result
    if kind == "list":
        sequence = old if isinstance(old, list | deque) else []
        sequence.clear()
        sequence.extend(map(thaw, content))
        return sequence
    if kind in ("tuple", "set"):
        return (tuple if kind == "tuple" else set)(map(thaw, content))
    return _generator(kind, thaw(content), old)


def _generator(kind: str, state: Any, old: Any) -> Any:
    generator: Any = old if type(old).__name__ == kind else None
    if kind == "Random":
        generator = generator or random.Random()
        generator.setstate(state)
        return generator
    bits = {each.__name__: each for each in np.random.BitGenerator.__subclasses__()}[state["bit_generator"]]
    if kind == "RandomState":
        generator = generator or np.random.RandomState(bits())
        generator.set_state(state)
    else:
        generator = generator or np.random.Generator(bits())
        generator.bit_generator.state = state
    return generator


def fingerprint(frozen: Any) -> str:
    return json.dumps(frozen, default=lambda array: [array.shape, checksum([np.asarray(array)])])


def global_randomness() -> str:
    """The state of Python's, NumPy's and PyTorch's global generators. Equal states are one string in memory."""
    states = {"python": random.getstate(), "numpy": np.random.get_state(legacy=False)}
    if torch := sys.modules.get("torch"):
        states["torch"] = torch.get_rng_state().numpy().tobytes().hex()
    return sys.intern(json.dumps(states, default=np.ndarray.tolist))


def set_global_randomness(text: str) -> None:
    states = json.loads(text)
    version, words, spare = states["python"]
    random.setstate((version, tuple(words), spare))
    np.random.set_state(states["numpy"])
    if "torch" in states and (torch := sys.modules.get("torch")):
        torch.set_rng_state(torch.frombuffer(bytearray.fromhex(states["torch"]), dtype=torch.uint8))
