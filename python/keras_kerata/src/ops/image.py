"""The functions of `keras.ops.image`."""

from collections.abc import Sequence
from typing import Any

from keras_kerata.src.operation import operation
from keras_kerata.src.tensor import Axes, DTypeLike, Tensor, TensorLike


@operation
def rgb_to_grayscale(images: TensorLike, data_format: TensorLike | None = None) -> Tensor: ...
@operation
def rgb_to_hsv(images: TensorLike, data_format: TensorLike | None = None) -> Tensor: ...
@operation
def hsv_to_rgb(images: TensorLike, data_format: TensorLike | None = None) -> Tensor: ...
@operation
def resize(
    images: TensorLike,
    size: TensorLike,
    interpolation: str = "bilinear",
    antialias: bool = False,
    crop_to_aspect_ratio: bool = False,
    pad_to_aspect_ratio: bool = False,
    fill_mode: str = "constant",
    fill_value: float = 0.0,
    data_format: TensorLike | None = None,
) -> Tensor: ...
@operation
def affine_transform(
    images: TensorLike,
    transform: TensorLike,
    interpolation: str = "bilinear",
    fill_mode: str = "constant",
    fill_value: int = 0,
    data_format: TensorLike | None = None,
) -> Tensor: ...
@operation
def perspective_transform(
    images: TensorLike,
    start_points: TensorLike,
    end_points: TensorLike,
    interpolation: str = "bilinear",
    fill_value: int = 0,
    data_format: TensorLike | None = None,
) -> Tensor: ...
@operation
def map_coordinates(
    inputs: TensorLike, coordinates: TensorLike, order: TensorLike, fill_mode: str = "constant", fill_value: float = 0.0
) -> Tensor: ...
@operation
def gaussian_blur(
    images: TensorLike,
    kernel_size: TensorLike | None = (3, 3),
    sigma: TensorLike | None = (1.0, 1.0),
    data_format: TensorLike | None = None,
) -> Tensor: ...
@operation
def elastic_transform(
    images: TensorLike,
    alpha: float = 20.0,
    sigma: float = 5.0,
    interpolation: str = "bilinear",
    fill_mode: str = "reflect",
    fill_value: float = 0.0,
    seed: Any = None,
    data_format: TensorLike | None = None,
) -> Tensor: ...
@operation
def scale_and_translate(
    images: TensorLike,
    output_shape: TensorLike,
    scale: TensorLike,
    translation: TensorLike,
    spatial_dims: TensorLike,
    method: TensorLike,
    antialias: bool = True,
) -> Tensor: ...
@operation
def sobel_edges(images: TensorLike, data_format: TensorLike | None = None) -> Tensor: ...
