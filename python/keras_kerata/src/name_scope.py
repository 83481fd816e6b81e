"""Keras's scope of names, which is also where a backend learns that an optimizer is about to build."""

import contextlib
from typing import Self

from keras.src.backend.common.name_scope import name_scope as keras_name_scope

from keras_kerata import _native


class name_scope(keras_name_scope):  # type: ignore[misc]
    """An optimizer builds in its first `apply`. What that assigns must be assigned once, and not at every step."""

    _pause: contextlib.AbstractContextManager[None] = contextlib.nullcontext()

    def __enter__(self) -> Self:
        if _native.is_tracing() and hasattr(type(self.caller), "apply_gradients") and not self.caller.built:
            self._pause = _native.PausedTrace()
        self._pause.__enter__()
        super().__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        super().__exit__(*exception)
        self._pause.__exit__(None, None, None)
