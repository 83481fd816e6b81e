"""What a checkpoint must share with the run that goes on from it, as lines that can be shown."""

from collections.abc import Iterator
from itertools import zip_longest
from types import GeneratorType
from typing import Any

from keras.src import tree

from keras_kerata.src.trainer.feed import Feed
from keras_kerata.src.trainer.fitting import Run
from keras_kerata.src.trainer.function import optimizers_in
from keras_kerata.src.trainer.windows import Batch, checksum

# These are in variables, or change no result.
LEFT_OUT = {"name", "seed", "learning_rate", "trainable"}


def _described(part: Any) -> str:
    """Its class, and its simple options if it is one of Keras's."""
    if not hasattr(part, "get_config"):
        return str(getattr(part, "__name__", part if isinstance(part, str | None) else type(part).__name__))
    is_simple = type(part).__module__.startswith("keras.") and not hasattr(part, "layers")
    options = part.get_config().items() if is_simple and type(part).__name__ != "Lambda" else ()
    shown = (f"{k}={v!r}" for k, v in options if k not in LEFT_OUT and isinstance(v, bool | int | float | str))
    return f"{type(part).__name__}({', '.join(shown)})"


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


def identity_of(run: Run, first_batch: Batch) -> list[str]:
    model = run.model
    return [
        *(f"the layer {_described(layer)}" for layer in model._flatten_layers(include_self=False)),
        *(f"the optimizer {_described(optimizer)}" for optimizer in optimizers_in(model.optimizer)),
        *(f"the loss {_described(loss)}" for loss in tree.flatten(model.loss)),
        f"steps_per_execution={model.steps_per_execution}",
        f"batches of {[f'{array.dtype} of rank {array.ndim}' for array in first_batch.arrays]}",
        *_data("training data", run.feed),
        *_data("validation data", run.validation),
    ]


def first_difference(saved: list[str], own: list[str]) -> str | None:
    pairs = zip_longest(saved, own, fillvalue="nothing more")
    return next((f"it has {theirs} where this one has {ours}" for theirs, ours in pairs if theirs != ours), None)
