"""The three things that a model does with batches, and the names that Keras has for each."""

from typing import NamedTuple


class Mode(NamedTuple):
    name: str  # As in `train_step`, `train_function` and `on_train_batch_end`.
    stop_flag: str
    batch_hooks: tuple[str, ...]


TRAIN = Mode("train", "stop_training", ("on_train_batch_begin", "on_train_batch_end", "on_batch_begin", "on_batch_end"))
TEST = Mode("test", "stop_evaluating", ("on_test_batch_begin", "on_test_batch_end"))
PREDICT = Mode("predict", "stop_predicting", ("on_predict_batch_begin", "on_predict_batch_end"))
