#pragma once

#include "kerata/layers/image_options.h"

namespace kerata {

struct RandomGaussianBlurOptions {
  FactorRange factor = 1;  ///< The probability that an image is changed.
  Size2D kernel_size = 3;
  FactorRange sigma = 1;
  FactorRange value_range{0, 255};  ///< Of the pixels.
  std::optional<std::int64_t> seed{};
  std::string data_format = "channels_last";  ///< Or "channels_first".
  Shape input_shape{};
  std::string name{};
};

/// Blurs, with widths that are drawn once for the batch.
class RandomGaussianBlur : public Layer {
 public:
  explicit RandomGaussianBlur(const RandomGaussianBlurOptions& options = {});
};

struct RandomErasingOptions {
  FactorRange factor = 1;                           ///< The probability that an image is changed.
  FactorRange scale{0.02, 0.33};                    ///< The share of the area.
  std::optional<std::vector<double>> fill_value{};  ///< One number, or one for each channel. By default noise.
  FactorRange value_range{0, 255};                  ///< Of the pixels.
  std::optional<std::int64_t> seed{};
  std::string data_format = "channels_last";  ///< Or "channels_first".
  Shape input_shape{};
  std::string name{};
};

/// Paints a rectangle over.
class RandomErasing : public Layer {
 public:
  explicit RandomErasing(const RandomErasingOptions& options = {});
};

struct RandomElasticTransformOptions {
  FactorRange factor = 1;  ///< The probability that an image is changed.
  FactorRange scale = 1;
  std::string interpolation = "bilinear";  ///< Or "nearest".
  std::string fill_mode = "reflect";
  double fill_value = 0;
  FactorRange value_range{0, 255};  ///< Of the pixels.
  std::optional<std::int64_t> seed{};
  std::string data_format = "channels_last";  ///< Or "channels_first".
  Shape input_shape{};
  std::string name{};
};

/// Moves the pixels by smooth noise.
class RandomElasticTransform : public Layer {
 public:
  explicit RandomElasticTransform(const RandomElasticTransformOptions& options = {});
};

struct RandomPerspectiveOptions {
  FactorRange factor = 1;  ///< The probability that an image is changed.
  double scale = 1;
  std::string interpolation = "bilinear";  ///< Or "nearest".
  double fill_value = 0;
  std::optional<std::int64_t> seed{};
  std::string data_format = "channels_last";  ///< Or "channels_first".
  Shape input_shape{};
  std::string name{};
};

/// Moves the corners, and the rest with them.
class RandomPerspective : public Layer {
 public:
  explicit RandomPerspective(const RandomPerspectiveOptions& options = {});
};

struct MixUpOptions {
  double alpha = 0.2;  ///< Of the beta distribution that gives an image's own share.
  std::optional<std::int64_t> seed{};
  std::string data_format = "channels_last";  ///< Or "channels_first".
  Shape input_shape{};
  std::string name{};
};

/// Blends each image with another of the batch. The targets stay as they are.
class MixUp : public Layer {
 public:
  explicit MixUp(const MixUpOptions& options = {});
};

struct CutMixOptions {
  FactorRange factor = 1;  ///< The range of the beta distribution's alpha.
  std::optional<std::int64_t> seed{};
  std::string data_format = "channels_last";  ///< Or "channels_first".
  Shape input_shape{};
  std::string name{};
};

/// Replaces a rectangle of each image by that of another of the batch. The targets stay as they are.
class CutMix : public Layer {
 public:
  explicit CutMix(const CutMixOptions& options = {});
};

struct MosaicOptions {
  FactorRange offset{0.25, 0.75};  ///< Where the four meet, as a share of each side.
  std::optional<std::int64_t> seed{};
  std::string data_format = "channels_last";  ///< Or "channels_first".
  Shape input_shape{};
  std::string name{};
};

/// Puts a corner of each image together with corners of three others of the batch. The targets stay as they are.
class Mosaic : public Layer {
 public:
  explicit Mosaic(const MosaicOptions& options = {});
};

}  // namespace kerata
