"""The base that Keras gives to every layer."""

import functools
from collections.abc import Callable
from typing import Any

from keras_kerata import _native


class BackendLayer:
    build: Callable[..., None]

    def __init__(self) -> None:
        build = self.build

        # Keras builds a layer in the middle of a trace, and the tensors that `build` keeps must outlive that.
        @functools.wraps(build)
        def build_untraced(*args: Any, **kwargs: Any) -> None:
            with _native.PausedTrace():
                build(*args, **kwargs)

        self.__dict__["build"] = build_untraced
