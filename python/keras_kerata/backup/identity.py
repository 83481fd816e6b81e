"""What a checkpoint must share with the run that goes on from it, as lines that can be shown."""

import zlib
from collections.abc import Iterator
from itertools import zip_longest
from types import GeneratorType
from typing import Any

import numpy as np
from keras.src import tree

from keras_kerata.src.trainer.feed import Feed
from keras_kerata.src.trainer.fitting import Run
from keras_kerata.src.trainer.function import optimizers_in
from keras_kerata.src.trainer.windows import Batch, checksum

# These are in variables, or change no result once the run has begun.
LEFT_OUT = {"name", "seed", "trainable", "module", "registered_name", "build_config", "shared_object_id"}
LONGEST_OPTION = 200


def _plain(value: Any) -> Any:
    """What is the same in an option each time that a program runs."""
    if isinstance(value, dict):
        if value.get("class_name") == "__lambda__":  # Its code names the file that it is in.
            return "lambda"
        kept = (key for key in value if key not in LEFT_OUT and not str(key).endswith("initializer"))
        return {key: _plain(value[key]) for key in kept if key != "learning_rate" or isinstance(value[key], dict)}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return value if isinstance(value, bool | int | float | str | None) else type(value).__name__


def _shown(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= LONGEST_OPTION else f"{text[:LONGEST_OPTION]}... {zlib.crc32(text.encode()):08x}"


def _described(part: Any) -> str:
    """Its class and its options. A model's layers are described by themselves."""
    if not hasattr(part, "get_config"):
        return str(getattr(part, "__name__", part if isinstance(part, str | None) else type(part).__name__))
    try:
        options = {} if hasattr(part, "layers") or type(part).__name__ == "Lambda" else _plain(part.get_config())
    except (NotImplementedError, TypeError, ValueError):  # A class of the user's need not have a config.
        options = {}
    return f"{type(part).__name__}({', '.join(f'{key}={_shown(value)}' for key, value in options.items())})"


def starting_rates(model: Any) -> list[float]:
    return [float(getattr(optimizer, "learning_rate", 0)) for optimizer in optimizers_in(model.optimizer)]


def _data(name: str, feed: Feed | None) -> Iterator[str]:
    if feed is None:
        yield f"no {name}"
    elif isinstance(feed.source, GeneratorType):
        yield f"{name} from a generator, in epochs of {feed.options['steps_per_epoch']} steps"
    else:
        epochs = (
            f"{feed.adapter.num_batches} batches, in epochs of {feed.options['steps_per_epoch'] or 'all the'} steps"
        )
        yield f"{name} of {epochs}, with shuffle={feed.options.get('shuffle', False)}"
        if tables := feed.tables:
            yield f"{name} of {tables.rows} rows in batches of {tables.batch_size}"
            yield f"{name} with the checksum {checksum(tables.arrays):08x}"


def identity_of(run: Run, first_batch: Batch, rates: list[float]) -> list[str]:
    model = run.model
    return [
        *(f"the layer {_described(layer)}" for layer in model._flatten_layers(include_self=False)),
        *(f"the optimizer {_described(optimizer)}" for optimizer in optimizers_in(model.optimizer)),
        *(f"the loss {_described(loss)}" for loss in tree.flatten(model.loss)),
        f"loss_weights={_plain(getattr(getattr(model, '_compile_loss', None), '_user_loss_weights', None))}",
        f"first learning rates of {', '.join(f'{rate:.6g}' for rate in rates)}",
        f"steps_per_execution={model.steps_per_execution}",
        f"batches of {[f'{array.dtype} of rank {array.ndim}' for array in first_batch.arrays]}",
        *_data("training data", run.feed),
        *_data("validation data", run.validation),
    ]


def first_difference(saved: list[str], own: list[str]) -> str | None:
    pairs = zip_longest(saved, own, fillvalue="nothing more")
    return next((f"it has {theirs} where this one has {ours}" for theirs, ours in pairs if theirs != ours), None)
