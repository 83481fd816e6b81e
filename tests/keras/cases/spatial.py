"""The layers over one, two and three spatial axes, with their channels last and first."""

from branching import branches
from harness import add
from keras import layers

SIZES = {1: (7,), 2: (6, 5), 3: (4, 5, 4)}


def windows(rank, data_format):
    def make(name, *args, **options):
        return getattr(layers, name.format(rank))(*args, data_format=data_format, **options)

    variants = [
        make("Conv{}D", 4, 2, strides=2, padding="same", groups=2, activation="tanh"),
        make("Conv{}DTranspose", 2, 3, strides=2),
        make("MaxPooling{}D", 2, padding="same"),
        make("AveragePooling{}D", 3, 2, padding="same"),
        make("AdaptiveMaxPooling{}D", 3),
        make("AdaptiveAveragePooling{}D", 3),
        make("GlobalMaxPooling{}D", keepdims=True),
        make("GlobalAveragePooling{}D"),
        make("ZeroPadding{}D", (1, 2) if rank == 1 else ((1, 2),) * rank),
        layers.Flatten(data_format),
    ]
    if rank < 3:
        variants += [make("DepthwiseConv{}D", 2, depth_multiplier=2), make("SeparableConv{}D", 3, 2, dilation_rate=2)]
    if rank == 1:
        variants += [layers.Cropping1D((1, 2)), layers.UpSampling1D(3)]
    else:
        variants += [make("Cropping{}D", ((1, 0),) * rank), make("UpSampling{}D", (2, 1, 3)[:rank])]
        variants.append(make("SpatialDropout{}D", 0.0))
    if rank == 2:
        variants += [make("UpSampling{}D", 2, interpolation=name) for name in ("bicubic", "lanczos3")]
    return branches((*SIZES[rank], 4) if data_format == "channels_last" else (4, *SIZES[rank]), *variants, batch_size=5)


def memories(rank, data_format):
    kind, shape = getattr(layers, f"ConvLSTM{rank}D"), (3, 4, 3)[:rank]
    plain = kind(2, 2, data_format=data_format, return_state=True)
    strided = kind(2, 3, 2, "same", data_format, go_backwards=True, return_sequences=True, use_bias=False)
    return branches((3, *shape, 2) if data_format == "channels_last" else (3, 2, *shape), plain, strided, batch_size=6)


for rank in SIZES:
    for data_format in "channels_last", "channels_first":
        arguments = {"rank": rank, "data_format": data_format}
        is_slow = (rank == 2) == (data_format == "channels_last")
        add(f"{rank}d_{data_format}", lambda given=arguments: windows(**given), slow=is_slow)
        add(f"conv_lstm_{rank}d_{data_format}", lambda given=arguments: memories(**given), slow=is_slow or rank == 3)
