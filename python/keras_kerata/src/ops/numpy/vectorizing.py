"""Makes a function of scalars, or of a few last axes, take whole tensors."""

import functools
from collections.abc import Callable, Collection
from typing import Any

from keras_kerata import _native
from keras_kerata.src.nests import Nest
from keras_kerata.src.tensor import Tensor, convert_to_tensor
from keras_kerata.src.tracing import evaluate


def vectorize(
    pyfunc: Callable[..., Any], *, excluded: Collection[int | str] | None = None, signature: str | None = None
) -> Callable[..., Any]:
    """`pyfunc` gets the arguments that are excluded, None or passed by keyword as they are."""

    @functools.wraps(pyfunc)
    def vectorized(*args: Any, **kwargs: Any) -> Any:
        places = [place for place, arg in enumerate(args) if arg is not None and place not in (excluded or ())]
        results: list[Nest] = []

        def flat(elements: list[Tensor]) -> list[Tensor]:
            mapped = dict(zip(places, elements, strict=True))
            given = (mapped.get(place, arg) for place, arg in enumerate(args))
            results.append(Nest.of_values(pyfunc(*given, **kwargs)))
            return results[-1].tensors

        wholes = [convert_to_tensor(args[place]) for place in places]
        tensors = evaluate(lambda: _native.vectorize(flat, signature or "", wholes))
        return results[-1].rebuild(tensors)

    return vectorized
