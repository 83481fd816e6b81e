"""`fit`, `evaluate` and `predict`. Keras makes `Trainer` a base of `Model`."""

from keras_kerata.src.trainer.trainer import Trainer

__all__ = ["Trainer"]
