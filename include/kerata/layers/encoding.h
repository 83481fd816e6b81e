#pragma once

#include "kerata/layer.h"

namespace kerata {

struct CategoryEncodingOptions {
  std::string output_mode = "multi_hot";  ///< Over the last axis, as is "count". Or "one_hot".
  Shape input_shape{};
  std::string name{};
};

/// Turns indices into vectors of `num_tokens`. One that is out of range marks nothing.
class CategoryEncoding : public Layer {
 public:
  explicit CategoryEncoding(std::int64_t num_tokens, const CategoryEncodingOptions& options = {});
};

struct DiscretizationOptions {
  std::optional<std::vector<double>> bin_boundaries{};  ///< Ascending. Each belongs to the bin above it.
  std::optional<std::int64_t> num_bins{};               ///< For `adapt`.
  /// "int" for the indices, "one_hot", or over the last axis "multi_hot" or "count".
  std::string output_mode = "int";
  Shape input_shape{};
  std::string name{};
};

/// Sorts numbers into bins.
class Discretization : public Layer {
 public:
  explicit Discretization(const DiscretizationOptions& options = {});

  /// Sets the boundaries so that the bins share these values evenly. It must come before the layer is used.
  void adapt(const Array& values) const;
};

struct IntegerLookupOptions {
  std::optional<std::int64_t> max_tokens{};  ///< With the mask's and those for unknown numbers.
  std::int64_t num_oov_indices = 1;  ///< Unknown numbers share these by their remainder. With 0 they are errors.
  std::optional<std::int64_t> mask_token{};  ///< Gets the index 0, and marks nothing in a vector.
  std::int64_t oov_token = -1;
  std::optional<std::vector<std::int64_t>> vocabulary{};
  bool invert = false;  ///< Turns indices back into numbers.
  /// "int" for the indices, "one_hot", or over the last axis "multi_hot" or "count".
  std::string output_mode = "int";
  bool pad_to_max_tokens = false;
  Shape input_shape{};
  std::string name{};
};

/// Turns numbers that fit 32 bits, such as ids, into their places in a vocabulary.
class IntegerLookup : public Layer {
 public:
  explicit IntegerLookup(const IntegerLookupOptions& options = {});

  /// Makes the vocabulary of these values, the most frequent first. It must come before the layer is used.
  void adapt(const Array& values) const;
};

}  // namespace kerata
