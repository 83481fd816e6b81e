#pragma once

#include "kerata/layer.h"

namespace kerata {

class Dataset;

struct NormalizationOptions {
  Axes axis{-1};  ///< Each index along these axes has statistics of its own. With none, all elements share them.
  /// Fixed statistics, in place of those that `adapt` finds: one number, or one for each index of the last `axis`.
  std::vector<double> mean{};
  std::vector<double> variance{};
  bool invert = false;  ///< Turns normalized values back.
  Shape input_shape{};
  std::string name{};
};

/// `(x - mean) / sqrt(variance)`, with statistics that are given or found before training.
class Normalization : public Layer {
 public:
  Normalization() : Normalization(NormalizationOptions{}) {}
  explicit Normalization(const NormalizationOptions& options);

  /// Sets the statistics to those of the data. Of a `Dataset`, the first input counts. A feature that never
  /// changes gets the variance 1.
  void adapt(const Array& data) const;
  void adapt(const Dataset& data) const;
};

}  // namespace kerata
