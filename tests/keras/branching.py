"""Models whose outputs are variants of a layer, since Keras is slow to compile each by itself."""

import keras
import numpy as np
from harness import ROWS, Case, labels
from keras import layers

VECTOR, SEQUENCE, IMAGE = (4,), (5, 4), (7, 6, 4)


def trained(x):
    """Puts weights before a layer, so that training depends on the gradient of its input."""
    return layers.Dense(x.shape[-1])(x)


def model_of(inputs, outputs):
    """Each output gets a name of its own, since Keras logs one loss for all that share a layer."""
    return keras.Model(inputs, [layers.Identity()(output) for output in keras.tree.flatten(outputs)])


def branches(shape, *variants, **options):
    x = keras.Input(shape)
    return Case(model_of(x, [variant(trained(x)) for variant in variants]), **options)


def padded_words():
    """Zeros at the start, in the middle and at the end, but never a whole row of them."""
    words = labels(6, 5) * (labels(4, 5) > 0)
    words[np.arange(ROWS), labels(5)] = 1
    return words.astype("int32")


def masked_branches(*variants):
    """Each variant is given a function that makes a masked sequence: of the first input, or of the second."""
    words = [keras.Input((5,), dtype="int32"), keras.Input((5,), dtype="int32")]

    def embed(which=0):
        return layers.Embedding(6, 4, "glorot_uniform", mask_zero=True)(words[which])

    outputs = [*(variant(embed) for variant in variants), embed(0), embed(1)]
    return Case(model_of(words, outputs), [padded_words(), padded_words()])
