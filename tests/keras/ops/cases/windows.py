from op_case import case, floats, ints

FIRST = {"data_format": "channels_first"}

CASES = [
    case("conv", floats(2, 5, 6, 3), floats(2, 3, 3, 4)),
    case("conv", floats(2, 8, 4), floats(3, 2, 6), strides=2, padding="same"),
    case("conv", floats(1, 2, 4, 5, 4), floats(2, 2, 3, 2, 3), padding="same", dilation_rate=(2, 1, 1), **FIRST),
    case("conv", ints(1, 5, 2, dtype="uint8"), floats(2, 2, 2, dtype="float16")),
    case("conv", floats(1, 5, 3), floats(2, 2, 2)).refused("takes 2 channels"),
    case("conv", floats(1, 5, 2), floats(2, 2, 2), strides=(1, 2)).refused("strides: expected one number"),
    case("conv", ints(1, 5, 2), ints(2, 2, 2)).refused("kernel of floats"),
    case("depthwise_conv", floats(2, 6, 5, 3), floats(3, 2, 3, 2), strides=2, padding="same", dilation_rate=2),
    case("depthwise_conv", floats(2, 3, 6), floats(2, 3, 1), **FIRST),
    case("depthwise_conv", floats(1, 3, 4, 3, 2), floats(2, 2, 2, 2, 2)),
    case("depthwise_conv", floats(1, 5, 4), floats(2, 2, 2)).refused("takes 2 channels"),
    case("separable_conv", floats(2, 5, 5, 2), floats(2, 3, 2, 2), floats(1, 1, 4, 3), strides=(2, 1), padding="same"),
    case("separable_conv", floats(2, 2, 7), floats(3, 2, 1), floats(1, 2, 3), dilation_rate=2, **FIRST),
    case("conv_transpose", floats(2, 3, 4, 2), floats(4, 2, 3, 2), strides=(2, 3), padding="same"),
    case("conv_transpose", floats(2, 3, 2, 2), floats(3, 2, 3, 2), strides=(2, 3)),
    case("conv_transpose", floats(1, 3, 3, 2), floats(3, 2, 1, 2), strides=3, padding="same", output_padding=(2, 0)),
    case("conv_transpose", floats(2, 2, 4), floats(3, 3, 2), output_padding=1, dilation_rate=2, **FIRST),
    case("conv_transpose", floats(1, 2, 3, 2, 2), floats(2, 3, 2, 2, 2), strides=2, output_padding=1),
    *[
        made
        for op in ["max_pool", "average_pool"]
        for made in [
            case(op, floats(2, 5, 4, 3), 2, 2),
            case(op, floats(2, 3, 7), 4, strides=3, padding="same", **FIRST),
            case(op, floats(1, 4, 3, 5, 2), (3, 1, 2), strides=(2, 1, 1), padding="same"),
        ]
    ],
    case("max_pool", ints(1, 4, 4, 1, high=2).astype("float16"), 2, 2),
    case("max_pool", floats(2, 3), 2).refused("1 to 3 spatial axes"),
    case("average_pool", floats(1, 4, 1), 0).refused("pool_size must be at least 1"),
    *[
        made
        for op in ["adaptive_max_pool", "adaptive_average_pool"]
        for made in [
            case(op, floats(2, 7, 6, 2), (4, 3)),
            case(op, floats(2, 2, 11), 3, **FIRST),
            case(op, floats(1, 5, 3, 2, 2), (3, 5, 1)),
        ]
    ],
    case("adaptive_max_pool", ints(1, 5, 5, 2, high=2).astype("float32"), 3),
    case("unfold", floats(2, 3, 4, 5), 2),
    case("unfold", floats(1, 2, 6, 5), (2, 3), dilation=(2, 1), padding=(1, 2), stride=(2, 3)),
    case("unfold", floats(1, 1, 2, 2), 3).refused("does not fit"),
    case("fold", floats(2, 8, 12), (4, 5), 2),
    case("fold", floats(1, 12, 9), (5, 5), (2, 3), dilation=(2, 1), padding=(1, 2), stride=(2, 3)),
    case("fold", floats(1, 4, 5), 3, 2).refused("for these windows"),
    case("depth_to_space", floats(2, 2, 3, 8), 2),
    case("depth_to_space", ints(1, 18, 2, 1, high=99, dtype="uint8"), 3, **FIRST),
    case("depth_to_space", floats(1, 2, 2, 6), 2).refused("multiple of 4 channels"),
    case("space_to_depth", floats(2, 4, 6, 2), 2),
    case("space_to_depth", floats(1, 2, 6, 3), 3, **FIRST),
    case("space_to_depth", floats(1, 4, 5, 1), 2).refused("multiples of 2"),
]
