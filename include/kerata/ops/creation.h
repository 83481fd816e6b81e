#pragma once

#include <cstdint>
#include <optional>

#include "kerata/tensor.h"

/// New tensors. A C++ number that an integer type cannot hold is an error.
namespace kerata {

/// `fill_value` is broadcast.
Tensor full(const Shape& shape, const Tensor& fill_value, DType dtype = DType::Float32);
Tensor zeros(const Shape& shape, DType dtype = DType::Float32);
Tensor ones(const Shape& shape, DType dtype = DType::Float32);
/// The same as `zeros`.
Tensor empty(const Shape& shape, DType dtype = DType::Float32);

/// With the shape of `x`, and by default its type.
Tensor full_like(const Tensor& x, const Tensor& fill_value, std::optional<DType> dtype = {});
Tensor zeros_like(const Tensor& x, std::optional<DType> dtype = {});
Tensor ones_like(const Tensor& x, std::optional<DType> dtype = {});
Tensor empty_like(const Tensor& x, std::optional<DType> dtype = {});

/// Each element is its index along `axis`.
Tensor iota(const Shape& shape, int axis, DType dtype = DType::Int32);
/// From `start` up to `stop`, or with only one of them from 0 up to that, by default in steps of 1 and in their common
/// type. They are scalars whose values the trace knows.
Tensor arange(const Tensor& start, const Tensor& stop = {}, const Tensor& step = {}, std::optional<DType> dtype = {});
Tensor arange(const Tensor& stop, DType dtype);

struct SpacingOptions {
  bool endpoint = true;          ///< Whether the last number is `stop`, or one step before it.
  std::optional<DType> dtype{};  ///< By default the float type of `start` and `stop`.
  int axis = 0;                  ///< Where the new axis goes among those of `start` and `stop`.
};

struct LogspaceOptions {
  bool endpoint = true;
  double base = 10;
  std::optional<DType> dtype{};
  int axis = 0;
};

struct SamplesAndStep {
  Tensor samples, step;
};

/// `num` numbers from `start` to `stop`, at equal distances.
Tensor linspace(const Tensor& start, const Tensor& stop, std::int64_t num = 50, const SpacingOptions& options = {});
/// The same, and with `retstep` also that distance.
SamplesAndStep linspace(const Tensor& start, const Tensor& stop, std::int64_t num, const SpacingOptions& options,
                        bool retstep);
/// The base to the power of each of those.
Tensor logspace(const Tensor& start, const Tensor& stop, std::int64_t num = 50, const LogspaceOptions& options = {});
/// `num` numbers from `start` to `stop`, in equal ratios.
Tensor geomspace(const Tensor& start, const Tensor& stop, std::int64_t num = 50, const SpacingOptions& options = {});

/// `N` rows and `M` columns, by default as many, with ones on the diagonal that is `k` above the main one.
Tensor eye(std::int64_t N, std::optional<std::int64_t> M = {}, std::int64_t k = 0, DType dtype = DType::Float32);
/// The same, with ones also below that diagonal.
Tensor tri(std::int64_t N, std::optional<std::int64_t> M = {}, std::int64_t k = 0, DType dtype = DType::Float32);
Tensor identity(std::int64_t n, DType dtype = DType::Float32);

}  // namespace kerata
