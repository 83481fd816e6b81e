#pragma once

#include "kerata/layers/data_format_options.h"

namespace kerata {

/// Makes each sample a vector. With "channels_first" it moves the channels last before, so that the same weights suit
/// the next layer in both layouts.
class Flatten : public Layer {
 public:
  Flatten() : Flatten(DataFormatOptions{}) {}
  explicit Flatten(const DataFormatOptions& options);
  template <std::same_as<LayerOptions> Options>  // A template, so that options in braces mean the other constructor.
  explicit Flatten(const Options& options) : Flatten(DataFormatOptions::channels_last(options)) {}
};

}  // namespace kerata
