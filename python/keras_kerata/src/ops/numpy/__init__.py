"""The functions of `keras.ops.numpy`."""

# ruff: noqa: F403
from keras_kerata.src.ops.numpy.creation import *
from keras_kerata.src.ops.numpy.elementwise import *
from keras_kerata.src.ops.numpy.indexing import *
from keras_kerata.src.ops.numpy.logic import *
from keras_kerata.src.ops.numpy.products import *
from keras_kerata.src.ops.numpy.reductions import *
from keras_kerata.src.ops.numpy.shape import *
from keras_kerata.src.ops.numpy.vectorizing import *
