"""Normalizations, activations, and the layers that turn numbers and sound into features."""

import keras
from branching import IMAGE, SEQUENCE, VECTOR, branches, model_of, trained
from harness import Case, case, labels, numbers, stack
from keras import layers


@case
def normalizations():
    return branches(
        IMAGE,
        layers.GroupNormalization(2),
        layers.GroupNormalization(-1, axis=2, center=False),
        layers.RMSNormalization((2, 3)),
        layers.UnitNormalization((1, 2)),
        layers.LayerNormalization(rms_scaling=True),
        layers.BatchNormalization(renorm=True, momentum=0.6),
        batch_size=5,
    )


@case
def spectral_normalization():
    """Keras on JAX forgets the divided kernel, so kernels_test.cpp checks the training."""
    return branches(VECTOR, lambda x: layers.SpectralNormalization(layers.Dense(3), 2)(x, training=False))


@case
def activations():
    names = "soft_shrink", "hard_shrink", "sparse_plus", "sparse_sigmoid", "sparsemax"
    return branches(
        SEQUENCE,
        layers.ELU(0.4),
        layers.PReLU(shared_axes=[1]),
        layers.ActivityRegularization(0.1, 0.2),
        layers.AlphaDropout(0.0),
        layers.GaussianDropout(0.0),
        lambda x: layers.Dot((1, 1))([x, trained(x)]),
        lambda x: layers.Dot(2, normalize=True)([x, trained(x)]),
        *map(layers.Activation, names),
    )


@case
def categories():
    amounts, indices = keras.Input((3,)), keras.Input((3,), dtype="int32")
    modes = "one_hot", "multi_hot", "count"
    encoded = [layers.CategoryEncoding(4, mode)(indices) for mode in modes]
    encoded += [layers.Discretization([-0.5, 0.0, 0.3], output_mode=mode)(amounts) for mode in modes]
    encoded.append(layers.Embedding(3, 2)(layers.Discretization([-0.2, 0.4])(amounts)))
    return Case(model_of([amounts, indices], [trained(x) for x in encoded]), [numbers(3), labels(4, 3)])


@case
def mel_spectrogram():
    sound = layers.MelSpectrogram(32, 8, 24, "hamming", 800, 5, top_db=12.0)
    return Case(stack((64,), sound, layers.Rescaling(0.1), layers.Dense(2)), batch_size=5)


@case
def stft_spectrogram():
    return branches(
        (20, 2),
        layers.STFTSpectrogram("log", 6, expand_dims=True),
        layers.STFTSpectrogram("psd", 8, 3, padding="same"),
        layers.STFTSpectrogram("stft", 2, 1, expand_dims=True, window=None, data_format="channels_first"),
        layers.STFTSpectrogram("imag", 4),
    )


@case
def quantized_weights_are_refused():
    model = stack((3,), layers.Dense(2))
    model.quantize("int8")
    return Case(model, refused=("quantiz",))
