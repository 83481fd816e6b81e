#pragma once

#include <span>

#include "data/tfrecord/example.h"
#include "kerata/tfrecord.h"

namespace kerata::data {

FeatureSummary summarize_feature(std::string_view name, const FeatureValues& values);

// The feature of that name. Throws an error that lists the others if there is none.
const EncodedFeature& find_feature(const std::vector<EncodedFeature>& features, std::string_view name);

// How one feature becomes the rows of an array.
class FeatureColumn {
 public:
  // What `wanted` leaves open is taken from the first record's values.
  FeatureColumn(const Feature& wanted, const FeatureValues& first);

  const std::string& name() const { return name_; }
  std::size_t row_bytes() const { return elements_ * size_of(dtype_); }
  bool holds_images() const { return holds_images_; }
  Array allocate(std::int64_t rows) const { return Array::uninitialized(Shape{rows} + shape_, dtype_); }
  // Throws if the values are not like the first record's, or do not fit the type.
  void write_row(const FeatureValues& values, std::byte* out) const;

 private:
  void write_bytes(const std::vector<std::string_view>& strings, std::byte* out) const;
  template <class From>
  void write_numbers(const std::vector<From>& numbers, std::byte* out) const;

  std::string name_;
  FeatureValues::List list_;
  DType dtype_;
  bool holds_images_;
  Shape shape_;
  std::size_t elements_;
};

}  // namespace kerata::data
