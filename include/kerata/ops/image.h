#pragma once

#include <cstdint>
#include <optional>

#include "kerata/ops/random.h"
#include "kerata/ops/windows.h"
#include "kerata/tensor.h"

/// `images` is one of (height, width, channels) or a batch of them. A result has its type unless it says otherwise.
namespace kerata::image {

/// The transforms that move pixels freely take only the first two.
enum class Interpolation { Bilinear, Nearest, Bicubic, Lanczos3, Lanczos5 };

/// What lies beyond an edge. The examples put three pixels before `a b c d`.
enum class FillMode {
  Constant,  ///< `fill_value`.
  Nearest,   ///< `a a a`.
  Wrap,      ///< `b c d`.
  Mirror,    ///< `d c b`.
  Reflect,   ///< `c b a`.
};

/// Gives one channel of three, or leaves one as it is.
Tensor rgb_to_grayscale(const Tensor& images, DataFormat data_format = DataFormat::ChannelsLast);
/// These two take floats, with all three channels from 0 to 1.
Tensor rgb_to_hsv(const Tensor& images, DataFormat data_format = DataFormat::ChannelsLast);
Tensor hsv_to_rgb(const Tensor& images, DataFormat data_format = DataFormat::ChannelsLast);

struct ResizeOptions {
  Interpolation interpolation = Interpolation::Bilinear;
  bool antialias = false;                   ///< Widens the filter as much as the image shrinks.
  bool crop_to_aspect_ratio = false;        ///< First cuts out the middle, so that nothing is distorted.
  bool pad_to_aspect_ratio = false;         ///< First adds `fill_value` on two sides, to the same end.
  FillMode fill_mode = FillMode::Constant;  ///< Keras takes no other.
  double fill_value = 0;
  DataFormat data_format = DataFormat::ChannelsLast;
};

Tensor resize(const Tensor& images, Size2D size, const ResizeOptions& options = {});
/// Moves what is at `p` along each of `spatial_dims` to `p * scale + translation`, where pixel i reaches from i to
/// i + 1. Both are vectors. Integers give float32, and what comes from outside is 0. `method` is not `Nearest`.
Tensor scale_and_translate(const Tensor& images, const Shape& output_shape, const Tensor& scale,
                           const Tensor& translation, const Axes& spatial_dims, Interpolation method,
                           bool antialias = true);

/// Two of the three numbers of each axis must be given.
struct PadImagesOptions {
  std::optional<std::int64_t> top_padding{}, left_padding{}, bottom_padding{}, right_padding{};
  std::optional<std::int64_t> target_height{}, target_width{};
  DataFormat data_format = DataFormat::ChannelsLast;
};

/// Adds zeros.
Tensor pad_images(const Tensor& images, const PadImagesOptions& options);

/// Two of the three numbers of each axis must be given.
struct CropImagesOptions {
  std::optional<std::int64_t> top_cropping{}, left_cropping{}, bottom_cropping{}, right_cropping{};
  std::optional<std::int64_t> target_height{}, target_width{};
  DataFormat data_format = DataFormat::ChannelsLast;
};

Tensor crop_images(const Tensor& images, const CropImagesOptions& options);

/// The values of `inputs`, of any rank, at and between its elements. The first axis of `coordinates` runs over its
/// axes. `order` is 0 for the nearest element, or 1 to interpolate.
Tensor map_coordinates(const Tensor& inputs, const Tensor& coordinates, int order,
                       FillMode fill_mode = FillMode::Constant, double fill_value = 0);

struct AffineOptions {
  Interpolation interpolation = Interpolation::Bilinear;
  FillMode fill_mode = FillMode::Constant;
  double fill_value = 0;
  DataFormat data_format = DataFormat::ChannelsLast;
};

/// `transform` is `a0 a1 a2 b0 b1 b2 c0 c1`, once or for each image. The pixel at (x, y) comes from
/// (`a0 x + a1 y + a2`, `b0 x + b1 y + b2`). As in Keras on JAX, channel k comes from `k * (c1, c0)` further on.
Tensor affine_transform(const Tensor& images, const Tensor& transform, const AffineOptions& options = {});
/// Moves four points to four others. Each set is (4, 2) with x before y, once or for each image.
Tensor perspective_transform(const Tensor& images, const Tensor& start_points, const Tensor& end_points,
                             Interpolation interpolation = Interpolation::Bilinear, double fill_value = 0,
                             DataFormat data_format = DataFormat::ChannelsLast);

struct ElasticOptions {
  double alpha = 20;  ///< How far pixels move.
  double sigma = 5;   ///< The width of the blur that makes neighbours move alike.
  Interpolation interpolation = Interpolation::Bilinear;
  FillMode fill_mode = FillMode::Reflect;
  double fill_value = 0;
  random::Seed seed{};
  DataFormat data_format = DataFormat::ChannelsLast;
};

/// Moves the pixels of float images by smooth noise.
Tensor elastic_transform(const Tensor& images, const ElasticOptions& options = {});

/// Of floats, with zeros beyond the edges. `sigma` is a number, or one for the height and one for the width.
Tensor gaussian_blur(const Tensor& images, Size2D kernel_size = 3, const Tensor& sigma = 1.0,
                     DataFormat data_format = DataFormat::ChannelsLast);
/// Adds a last axis with the vertical and the horizontal slope. Zeros lie beyond the edges.
Tensor sobel_edges(const Tensor& images, DataFormat data_format = DataFormat::ChannelsLast);

struct SsimOptions {
  double max_val = 1;  ///< The range of the pixels.
  std::int64_t filter_size = 11;
  double filter_sigma = 1.5;
  double k1 = 0.01;
  double k2 = 0.03;
  DataFormat data_format = DataFormat::ChannelsLast;
};

/// The structural similarity of each pair of images, which is 1 if they are equal. As in Keras it has the type of
/// `image1`, so integers are best converted first.
Tensor ssim(const Tensor& image1, const Tensor& image2, const SsimOptions& options = {});

struct ExtractPatchesOptions {
  SpatialSizes strides{};  ///< By default the size.
  SpatialSizes dilation_rate = 1;
  Padding padding = Padding::Valid;
  DataFormat data_format = DataFormat::ChannelsLast;
};

/// An image with a pixel for each patch, whose channels are all of the patch's values. Three sizes are for volumes.
Tensor extract_patches(const Tensor& images, const SpatialSizes& size, const ExtractPatchesOptions& options = {});
/// The same for (depth, height, width, channels).
Tensor extract_patches_3d(const Tensor& volumes, const SpatialSizes& size, const ExtractPatchesOptions& options = {});

/// How the values of patches that overlap are joined.
enum class PatchReduction { Mean, Sum };

struct ReconstructPatchesOptions {
  SpatialSizes output_size{};  ///< Needed with `Padding::Same`.
  SpatialSizes strides{};      ///< By default the size.
  Padding padding = Padding::Valid;
  DataFormat data_format = DataFormat::ChannelsLast;
  PatchReduction reduction = PatchReduction::Mean;
};

/// The inverse of `extract_patches`. What no patch covers is 0.
Tensor reconstruct_patches(const Tensor& patches, const SpatialSizes& size,
                           const ReconstructPatchesOptions& options = {});

}  // namespace kerata::image
