#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "kerata/weight.h"

/// Keras's initializers. They draw from the same distributions as Keras's, but not the same numbers.
/// One with a `seed` gives the same values every time; one without follows `set_random_seed`.
namespace kerata::initializers {

struct Zeros : Initializer {
  Zeros();
};

struct Ones : Initializer {
  Ones();
};

struct Constant : Initializer {
  explicit Constant(double value = 0);
};

/// `gain` on the diagonal of a matrix.
struct Identity : Initializer {
  explicit Identity(double gain = 1);
};

struct RandomUniformOptions {
  double minval = -0.05;
  double maxval = 0.05;
  std::optional<std::int64_t> seed{};
};

struct RandomUniform : Initializer {
  explicit RandomUniform(const RandomUniformOptions& options = {});
};

struct NormalOptions {
  double mean = 0;
  double stddev = 0.05;
  std::optional<std::int64_t> seed{};
};

struct RandomNormal : Initializer {
  explicit RandomNormal(const NormalOptions& options = {});
};

/// Values more than two standard deviations from the mean are drawn again.
struct TruncatedNormal : Initializer {
  explicit TruncatedNormal(const NormalOptions& options = {});
};

struct OrthogonalOptions {
  double gain = 1;
  std::optional<std::int64_t> seed{};
};

/// A matrix with orthogonal rows or columns, whichever are fewer. The last axis is the columns.
struct Orthogonal : Initializer {
  explicit Orthogonal(const OrthogonalOptions& options = {});
};

struct VarianceScalingOptions {
  double scale = 1;
  std::string mode = "fan_in";                    ///< Or "fan_out" or "fan_avg".
  std::string distribution = "truncated_normal";  ///< Or "untruncated_normal" or "uniform".
  std::optional<std::int64_t> seed{};
  /// If both are given, the fans are the products of these axes' sizes.
  std::optional<Axes> input_axes{};
  std::optional<Axes> output_axes{};
};

/// Mean 0 and variance `scale / fan`.
struct VarianceScaling : Initializer {
  explicit VarianceScaling(const VarianceScalingOptions& options = {});
};

/// The part of `VarianceScalingOptions` that the named forms leave open.
struct FanOptions {
  std::optional<std::int64_t> seed{};
  std::optional<Axes> input_axes{};
  std::optional<Axes> output_axes{};
};

/// Uniform, with variance `2 / (fan_in + fan_out)`.
struct GlorotUniform : Initializer {
  explicit GlorotUniform(const FanOptions& options = {});
};
/// A truncated normal with variance `2 / (fan_in + fan_out)`.
struct GlorotNormal : Initializer {
  explicit GlorotNormal(const FanOptions& options = {});
};

/// Uniform, with variance `2 / fan_in`.
struct HeUniform : Initializer {
  explicit HeUniform(const FanOptions& options = {});
};
/// A truncated normal with variance `2 / fan_in`.
struct HeNormal : Initializer {
  explicit HeNormal(const FanOptions& options = {});
};

/// Uniform, with variance `1 / fan_in`.
struct LecunUniform : Initializer {
  explicit LecunUniform(const FanOptions& options = {});
};
/// A truncated normal with variance `1 / fan_in`.
struct LecunNormal : Initializer {
  explicit LecunNormal(const FanOptions& options = {});
};

}  // namespace kerata::initializers
