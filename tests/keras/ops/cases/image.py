import numpy as np
from op_case import array, case, floats, ints

FIRST = {"data_format": "channels_first"}


def pixels(*shape, dtype="float32"):
    return floats(*shape, low=0, high=1, dtype=dtype)


def octets(*shape):
    return ints(*shape, high=256, dtype="uint8")


# Black, white, grey, the primaries, and ties between two channels.
SPECIAL_COLORS = array([[[0, 0, 0], [1, 1, 1], [0.5, 0.5, 0.5], [1, 0, 0], [0, 1, 0], [1, 1, 0], [0.2, 0.7, 0.7]]])
COLORS = [
    case("image.rgb_to_grayscale", pixels(2, 3, 4, 3)),
    case("image.rgb_to_grayscale", octets(3, 2, 4), **FIRST),
    case("image.rgb_to_grayscale", pixels(2, 2, 1, dtype="float16")),
    case("image.rgb_to_hsv", pixels(2, 3, 4, 3)),
    case("image.rgb_to_hsv", SPECIAL_COLORS.transpose(2, 0, 1), **FIRST),
    case("image.rgb_to_hsv", octets(2, 2, 3)).refused("floats, found uint8"),
    case("image.hsv_to_rgb", pixels(2, 3, 4, 3)),
    case("image.hsv_to_rgb", floats(3, 2, 4), **FIRST),
    case("image.hsv_to_rgb", pixels(2, 2, 4)).refused("3 channels"),
]

SCALE, SHIFT = array([0.4, 1.7]), array([0.3, -1.2])
RESIZING = [
    case("image.resize", pixels(2, 5, 9, 3), (8, 4)),
    case("image.resize", pixels(3, 4, 2), (6, 12), antialias=True),
    *[
        case("image.resize", pixels(1, 23, 4, 2), (9, 7), interpolation, antialias)
        for interpolation, antialias in [
            ("bilinear", True),
            ("bicubic", False),
            ("lanczos3", True),
            ("lanczos5", False),
        ]
    ],
    case("image.resize", pixels(2, 10, 26), (55, 11), "nearest", **FIRST),
    case("image.resize", octets(2, 3, 4, 1), (6, 3), "nearest"),
    case("image.resize", octets(4, 5, 3), (7, 11), "bicubic"),
    case("image.resize", pixels(2, 4, 9, 1, dtype="bfloat16"), (3, 3), crop_to_aspect_ratio=True),
    case("image.resize", pixels(11, 4, 1), (3, 5), crop_to_aspect_ratio=True),
    case("image.resize", pixels(2, 3, 8, 2), (5, 5), pad_to_aspect_ratio=True, fill_value=0.5),
    case("image.resize", octets(2, 7, 2), (4, 6), "nearest", pad_to_aspect_ratio=True, fill_value=300.0, **FIRST),
    case("image.resize", pixels(4, 4), (2, 2)).refused("rank 3"),
    case("image.resize", pixels(4, 4, 1), (2, 0)).refused("size must be from 1"),
    case("image.resize", pixels(4, 4, 1), (2, 2), fill_mode="wrap").refused("fill_mode"),
    case("image.scale_and_translate", pixels(3, 9, 5, 2), (3, 5, 8, 2), SCALE, SHIFT, (1, 2), "linear"),
    case("image.scale_and_translate", pixels(12, 14), (9, 6), SCALE, SHIFT, (-1, 0), "cubic", False),
    case("image.scale_and_translate", pixels(8, 2), (8, 2), array([1.0]), array([2.0]), (0,), "bilinear", False),
    case("image.scale_and_translate", octets(2, 40), (2, 18), [0.45], [0.5], (1,), "lanczos3"),
    case("image.scale_and_translate", pixels(4), (4,), SCALE, SHIFT, (0,), "linear").refused("each of 1 spatial_dims"),
]

BORDERS = [
    case("image.pad_images", pixels(2, 3, 4, 2), 1, 2, target_height=6, target_width=6),
    case("image.pad_images", octets(2, 3, 4), None, 0, 1, 2, 7, **FIRST),
    case("image.pad_images", pixels(3, 4, 1), 1, 0, target_height=3, target_width=4).refused("top_padding.*size of 3"),
    case("image.crop_images", pixels(2, 5, 6, 2), 1, 2, target_height=3, target_width=4),
    case("image.crop_images", octets(2, 5, 6), None, 1, 1, 2, 2, **FIRST),
    case("image.crop_images", pixels(3, 4, 1), 1, 0, 1, 0, 1).refused("exactly two"),
    case("image.crop_images", pixels(3, 4, 1), 2, 0, 2, 0).refused("size of 3"),
]

TRANSFORMS = array([[0.93, -0.41, 1.37, 0.36, 1.12, -2.23, 0, 0], [1.71, 0.23, -4.29, -0.17, 2.33, 0.61, 0.13, -0.27]])
CORNERS = array([[[0, 0], [5, 0], [0, 4], [5, 4]], [[0.3, 0.1], [4.6, -0.4], [5.2, 4.3], [-0.2, 3.6]]])
MOVED = array([[[0.7, 0.4], [4.4, -0.6], [-0.3, 3.5], [5.6, 4.8]], [[1.1, 0.6], [4.1, 0.3], [5.7, 3.4], [0.4, 4.2]]])
# Each pixel holds its own place, so a transform shows how far it moved them.
RAMPS = array(np.broadcast_to(np.indices((40, 40), "float32").transpose(1, 2, 0), (8, 40, 40, 2)))


def motion(moved):
    shift = (moved - RAMPS)[:, 6:-6, 6:-6]
    return [shift.mean((0, 1, 2)), shift.std((0, 1, 2)), np.diff(shift, axis=1).std(), np.diff(shift, axis=2).std()]


WARPS = [
    case("image.map_coordinates", pixels(4, 5), floats(2, 3, 4, low=-2, high=6), 1, fill_value=0.5),
    *[
        case("image.map_coordinates", pixels(4), floats(1, 20, low=-9, high=12), 1, fill_mode)
        for fill_mode in ["nearest", "wrap", "mirror", "reflect"]
    ],
    case("image.map_coordinates", pixels(4, 1, 3), floats(3, 12, low=-9, high=12), 0, "mirror"),
    case("image.map_coordinates", ints(5), array([[-0.5, 0.49999997, 0.5, 1.5, 2.5, 4.5]]), 0, fill_value=7),
    case("image.map_coordinates", ints(3, 3, low=-99, high=99, dtype="int8"), floats(2, 9, low=0), 1),
    case("image.map_coordinates", pixels(3, 4), ints(2, 5, low=-2, high=6), 1, "wrap"),
    case("image.map_coordinates", pixels(3), array([[np.nan, 1, 3e9, -3e9]]), 1).no_gradient("NaN"),
    case("image.map_coordinates", pixels(3), floats(1, 2), 3).refused("order must be 0 or 1"),
    case("image.affine_transform", pixels(2, 5, 6, 3), TRANSFORMS, fill_value=0.25),
    case("image.affine_transform", pixels(2, 2, 5, 4), TRANSFORMS[0], fill_mode="mirror", **FIRST),
    case("image.affine_transform", octets(5, 6, 2), TRANSFORMS[1], "nearest", "reflect"),
    case("image.affine_transform", pixels(3, 3, 1), TRANSFORMS).refused("transform must have the shape"),
    case("image.affine_transform", pixels(3, 3, 1), TRANSFORMS[0], "bicubic").refused("found bicubic"),
    case("image.perspective_transform", pixels(2, 5, 6, 2), CORNERS, MOVED, fill_value=0.5),
    case("image.perspective_transform", octets(2, 3, 5, 6), CORNERS[1], MOVED[1], "nearest", **FIRST),
    case("image.elastic_transform", pixels(2, 4, 5, 2), alpha=0.0, sigma=1.0, seed=1),
    case("image.elastic_transform", RAMPS, alpha=3.0, sigma=1.2, seed=1).statistics(motion, atol=0.15),
    case("image.elastic_transform", pixels(2, 4, 5), 1e6, 1.0, "nearest", "constant", 3.0, 1, **FIRST),
]

FILTERS = [
    case("image.gaussian_blur", pixels(2, 5, 6, 3)),
    case("image.gaussian_blur", pixels(2, 5, 6), (4, 7), array([0.8, 2.0]), **FIRST),
    case("image.gaussian_blur", pixels(3, 3, 1, dtype="float16"), (5, 1), (1.5, 1.0)),
    case("image.sobel_edges", pixels(2, 4, 5, 2)),
    case("image.sobel_edges", ints(1, 2, 3, 4, dtype="int16"), **FIRST),
    case("image.ssim", pixels(2, 12, 13, 2), pixels(2, 12, 13, 2)),
    case("image.ssim", floats(2, 5, 6, low=0), floats(2, 5, 6, low=0), 2.0, 4, 0.9, 0.05, 0.1, **FIRST),
    case("image.ssim", pixels(4, 4, 1), pixels(4, 4, 1)).refused("filter_size of 11"),
]

PATCHES = [
    case("image.extract_patches", pixels(2, 5, 7, 2), (2, 3)),
    case("image.extract_patches", pixels(2, 7, 8), (3, 4), 2, padding="same", **FIRST),
    case("image.extract_patches", ints(1, 6, 6, 1), 2, 1, (2, 3), "same"),
    case("image.extract_patches", pixels(3, 4, 4, 2), (2, 1, 3), (1, 3, 1)),
    case("image.extract_patches", pixels(2, 2, 1), 3).refused("do not fit"),
    case("image.extract_patches_3d", pixels(2, 4, 4, 5, 2), 2),
    case("image.extract_patches_3d", pixels(2, 3, 4, 5), (2, 3, 2), 2, padding="same", **FIRST),
    case("image.reconstruct_patches", pixels(2, 2, 3, 12), (2, 3)),
    case("image.reconstruct_patches", ints(2, 2, 9, dtype="uint8"), 3, (4, 5), padding="same"),
    case("image.reconstruct_patches", pixels(24, 3, 4), (3, 4), (6, 7), 2, "same", **FIRST),
    case("image.reconstruct_patches", pixels(1, 2, 2, 2, 6), (3, 2, 1), strides=(1, 2, 3), reduction="sum"),
    case("image.reconstruct_patches", ints(3, 2, 4, high=99), 2, (3, 8), (1, 4), "same"),
    case("image.reconstruct_patches", pixels(2, 2, 4), 2, (5, 4)).refused("output_size"),
]

CASES = COLORS + RESIZING + BORDERS + WARPS + FILTERS + PATCHES
