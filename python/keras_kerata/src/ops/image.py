"""The functions of `keras.ops.image`."""

from collections.abc import Sequence

from keras.src.backend.common import standardize_data_format
from keras.src.random.seed_generator import SeedGenerator, draw_seed

from keras_kerata.src.arguments import converting
from keras_kerata.src.operation import operation, operation_named
from keras_kerata.src.tensor import Tensor, TensorLike


@converting("data_format", standardize_data_format)
@operation
def rgb_to_grayscale(images: TensorLike, data_format: str | None = None) -> Tensor: ...
@converting("data_format", standardize_data_format)
@operation
def rgb_to_hsv(images: TensorLike, data_format: str | None = None) -> Tensor: ...
@converting("data_format", standardize_data_format)
@operation
def hsv_to_rgb(images: TensorLike, data_format: str | None = None) -> Tensor: ...


@converting("data_format", standardize_data_format)
@operation
def resize(
    images: TensorLike,
    size: Sequence[int],
    interpolation: str = "bilinear",
    antialias: bool = False,
    crop_to_aspect_ratio: bool = False,
    pad_to_aspect_ratio: bool = False,
    fill_mode: str = "constant",
    fill_value: float = 0.0,
    data_format: str | None = None,
) -> Tensor: ...
@operation
def scale_and_translate(
    images: TensorLike,
    output_shape: Sequence[int],
    scale: TensorLike,
    translation: TensorLike,
    spatial_dims: Sequence[int],
    method: str,
    antialias: bool = True,
) -> Tensor: ...


@operation
def map_coordinates(
    inputs: TensorLike, coordinates: TensorLike, order: int, fill_mode: str = "constant", fill_value: float = 0
) -> Tensor: ...
@converting("data_format", standardize_data_format)
@operation
def affine_transform(
    images: TensorLike,
    transform: TensorLike,
    interpolation: str = "bilinear",
    fill_mode: str = "constant",
    fill_value: float = 0,
    data_format: str | None = None,
) -> Tensor: ...
@converting("data_format", standardize_data_format)
@operation
def perspective_transform(
    images: TensorLike,
    start_points: TensorLike,
    end_points: TensorLike,
    interpolation: str = "bilinear",
    fill_value: float = 0,
    data_format: str | None = None,
) -> Tensor: ...
@operation_named("kerata.homography")
def compute_homography_matrix(start_points: TensorLike, end_points: TensorLike) -> Tensor: ...
@converting("seed", draw_seed)
@converting("data_format", standardize_data_format)
@operation
def elastic_transform(
    images: TensorLike,
    alpha: float = 20.0,
    sigma: float = 5.0,
    interpolation: str = "bilinear",
    fill_mode: str = "reflect",
    fill_value: float = 0.0,
    seed: int | SeedGenerator | None = None,
    data_format: str | None = None,
) -> Tensor: ...


@converting("data_format", standardize_data_format)
@operation
def gaussian_blur(
    images: TensorLike,
    kernel_size: Sequence[int] = (3, 3),
    sigma: TensorLike = (1.0, 1.0),
    data_format: str | None = None,
) -> Tensor: ...
@converting("data_format", standardize_data_format)
@operation
def sobel_edges(images: TensorLike, data_format: str | None = None) -> Tensor: ...
