"""What Keras takes from a backend."""

from keras.src.backend.common import get_keras_mask, set_keras_mask  # KerasHub looks for these two here.

from keras_kerata.src import distribution_lib, ops, random, rnn
from keras_kerata.src.devices import device_scope
from keras_kerata.src.name_scope import name_scope
from keras_kerata.src.shapes import compute_output_spec
from keras_kerata.src.variable import Variable

IS_THREAD_SAFE = True
SUPPORTS_COMPLEX_DTYPES = False
SUPPORTS_GRADIENT = True
SUPPORTS_RAGGED_TENSORS = False
SUPPORTS_SPARSE_TENSORS = False

__all__ = [
    "IS_THREAD_SAFE",
    "SUPPORTS_COMPLEX_DTYPES",
    "SUPPORTS_GRADIENT",
    "SUPPORTS_RAGGED_TENSORS",
    "SUPPORTS_SPARSE_TENSORS",
    "Variable",
    "compute_output_spec",
    "device_scope",
    "distribution_lib",
    "get_keras_mask",
    "name_scope",
    "ops",
    "random",
    "rnn",
    "set_keras_mask",
]
