#include "nn/layers/image_layer.h"
#include "core/format.h"
#include "nn/layers/checks.h"

namespace kerata {

void ImageLayer::describe_options(Fields& fields) {
  describe_own(fields);
  if (has_value_range()) fields("value_range", value_range_);
  if (is_random()) fields("seed", seed_);
  layout_.describe(fields);
  // Some versions of Keras write these for layers that never read them.
  for (const char* key : {"bounding_box_format", "value_range"}) fields.ignored(key);
}

void ImageLayer::check() const {
  layout_.check();
  if (!(value_range_.lower < value_range_.upper))
    reject("value_range must have two different ends, found {} twice", value_range_.lower);
  check_own();
}

Tensor ImageLayer::call(const Tensor& x, Call& call) const {
  expect_rank(x.shape(), 4);
  if (!call.training() && !acts_in_inference()) return x;
  return layout_.from_last(transform(layout_.to_last(x), ImageDraws(call, x.shape()[0], seed_)));
}

Tensor ImageLayer::scaled_to(double top, const Tensor& images) const {
  if (value_range_.lower == 0 && value_range_.upper == top) return images;
  return (images - value_range_.lower) / (value_range_.upper - value_range_.lower) * top;
}

Tensor ImageLayer::scaled_from(double top, const Tensor& images) const {
  if (value_range_.lower == 0 && value_range_.upper == top) return images;
  return images / top * (value_range_.upper - value_range_.lower) + value_range_.lower;
}

void FactorLayer::describe_own(Fields& fields) { describe_range(fields, "factor", factor_, bounds_.lower); }

void FactorLayer::check_own() const { expect_within("factor", factor(), bounds_); }

FactorRange FactorLayer::factor() const { return starting_at(bounds_.lower, factor_); }

FactorRange starting_at(double least, const FactorRange& range) {
  return range.lower == -range.upper && range.lower < least && least <= range.upper ? FactorRange(least, range.upper)
                                                                                    : range;
}

void describe_range(Fields& fields, std::string_view key, FactorRange& range, double least) {
  if (fields.reading()) return fields(key, range);
  FactorRange written = starting_at(least, range);
  fields(key, written);
}

void expect_within(std::string_view option, const FactorRange& range, const FactorRange& bounds) {
  if (!(range.lower >= bounds.lower && range.upper <= bounds.upper)) {
    reject("{} must lie within {} to {}, found {} to {}", option, bounds.lower, bounds.upper, range.lower, range.upper);
  }
}

}  // namespace kerata
