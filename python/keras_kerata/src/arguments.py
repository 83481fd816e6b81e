"""For the arguments of an op that mean something only in Python, as a None that stands for one of Keras's settings."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, cast

from keras_kerata.src.operation import Signature


def converting(name: str, convert: Callable[[Any], object]) -> Callable[[Signature], Signature]:
    """Hands the op what `convert` makes of the argument of this name, or of None if it is left out."""

    def decorate(op: Signature) -> Signature:
        place = list(inspect.signature(op).parameters).index(name)

        @functools.wraps(op)
        def call(*args: Any, **kwargs: Any) -> Any:
            if place < len(args):
                return op(*args[:place], convert(args[place]), *args[place + 1 :], **kwargs)
            kwargs[name] = convert(kwargs.get(name))
            return op(*args, **kwargs)

        return cast(Signature, call)

    return decorate
