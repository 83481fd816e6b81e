"""The image layers. A range with equal ends fixes a layer's draws, and image_layers_test.cpp checks the others."""

import keras
from branching import model_of, trained
from harness import Case, add, case, numbers
from keras import layers

SHAPE = 6, 8, 3


def applied(*variants, shape=SHAPE):
    """Each variant comes before the weights: the gradient of one that rounds or clips says nothing."""
    x = keras.Input(shape)
    outputs = [trained(layers.Rescaling(1 / 128)(variant(x))) for variant in variants]
    return Case(model_of(x, outputs), numbers(*shape, low=0, high=255).round(), batch_size=5)


def sizes(data_format, shape):
    options = {"data_format": data_format}
    return applied(
        layers.Resizing(4, 11, **options),
        layers.Resizing(3, 3, "bicubic", crop_to_aspect_ratio=True, antialias=True, **options),
        layers.Resizing(8, 8, "nearest", pad_to_aspect_ratio=True, fill_value=9.0, **options),
        layers.CenterCrop(3, 4, **options),
        layers.CenterCrop(9, 7, **options),
        layers.RandomCrop(6, 8, **options),
        layers.RandomSharpness((0.8, 0.8), **options),
        layers.RandomTranslation((0.2, 0.2), (0.1, 0.1), **options),
        shape=shape,
    )


add("sizes", lambda: sizes("channels_last", SHAPE))
add("sizes_channels_first", lambda: sizes("channels_first", (3, 6, 8)), slow=True)


@case
def colors():
    return applied(
        layers.AutoContrast(),
        layers.ContrastLimitedAdaptiveHistogramEqualization(clip_limit=30.0, tile_grid_size=(2, 3)),
        layers.Equalization(bins=16),
        layers.RandomBrightness((0.2, 0.2)),
        layers.RandomContrast((0.0, 0.0), (20, 200)),
        layers.RandomColorDegeneration((0.6, 0.6)),
        layers.RandomGrayscale(1.0),
        layers.RandomHue((1.0, 1.0)),
        layers.RandomInvert((1.0, 1.0)),
        layers.RandomPosterization((3, 3)),
        layers.RandomSaturation((0.3, 0.3)),
        layers.RandomColorJitter(brightness_factor=(-0.1, -0.1), saturation_factor=(0.4, 0.4)),
        layers.Solarization(),
    )


@case
def distortions():
    return applied(
        layers.RandomGaussianBlur((1.0, 1.0), (3, 5), (0.8, 0.8)),
        layers.RandomErasing((1.0, 1.0), (1.0, 1.0), 70.0),
        layers.RandomPerspective(scale=0.0),
        layers.RandomElasticTransform(0.0),
        layers.RandomShear(),
        layers.RandAugment(num_ops=0),
        layers.AugMix((20, 200), 2, 0),
    )


@case
def mixes_of_equal_images():
    mixed = applied(layers.MixUp(), layers.CutMix(), layers.Mosaic((0.3, 0.3)))
    mixed.x[:] = mixed.x[0]
    return mixed
