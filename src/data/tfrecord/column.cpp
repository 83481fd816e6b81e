#include "data/tfrecord/column.h"

#include <algorithm>
#include <cstring>

#include "core/convert.h"
#include "core/format.h"
#include "core/reshape.h"
#include "data/images/decode.h"

namespace kerata::data {
namespace {

using ValueList = FeatureValues::List;

std::string_view list_name(ValueList list) {
  constexpr std::string_view kNames[] = {"no list", "a bytes_list", "a float_list", "an int64_list"};
  return kNames[static_cast<int>(list)];
}

bool is_one_image(const FeatureValues& values) { return values.strings.size() == 1 && is_image(values.strings[0]); }

std::size_t total_size(const std::vector<std::string_view>& strings) {
  std::size_t bytes = 0;
  for (const std::string_view string : strings) bytes += string.size();
  return bytes;
}

Shape flat_shape(const FeatureValues& values, DType dtype) {
  const auto count = static_cast<std::int64_t>(total_size(values.strings) / size_of(dtype)) +
                     std::ssize(values.floats) + std::ssize(values.integers);
  return count == 1 ? Shape() : Shape{count};
}

Shape stored_image_shape(std::string_view file) {
  const RgbaImage image = decode_image(file);
  return {image.size.height, image.size.width, image.is_grey ? 1 : 3};
}

// A size of -1 is the first image's.
Shape wanted_image_shape(const std::optional<Shape>& wanted, std::string_view first) {
  const Shape stored = stored_image_shape(first);
  Shape shape = wanted.value_or(stored);
  for (int axis = 0; axis < std::min(shape.rank(), stored.rank()); ++axis) {
    if (shape[axis] == kAnySize) shape[axis] = stored[axis];
  }
  check_image_shape(shape);
  return shape;
}

DType default_dtype(ValueList list) {
  return list == ValueList::Floats ? DType::Float32 : list == ValueList::Integers ? DType::Int32 : DType::UInt8;
}

}  // namespace

FeatureSummary summarize_feature(std::string_view name, const FeatureValues& values) {
  using Kind = FeatureSummary::Kind;
  if (is_one_image(values)) return {std::string(name), Kind::Image, stored_image_shape(values.strings[0])};
  const Shape shape = flat_shape(values, DType::UInt8);
  const Kind kind = shape.elements() == 0                ? Kind::Empty
                    : values.list == ValueList::Floats   ? Kind::Floats
                    : values.list == ValueList::Integers ? Kind::Integers
                                                         : Kind::Bytes;
  return {std::string(name), kind, shape};
}

const EncodedFeature& find_feature(const std::vector<EncodedFeature>& features, std::string_view name) {
  const auto found = std::ranges::find(features.rbegin(), features.rend(), name, &EncodedFeature::name);
  if (found != features.rend()) return *found;
  std::vector<std::string> names;
  names.reserve(features.size());
  for (const EncodedFeature& feature : features) names.push_back(fmt::format("{:?}", feature.name));
  std::ranges::sort(names);
  reject("the record lacks it, and has {:.300}", names.empty() ? "no features" : join(names));
}

FeatureColumn::FeatureColumn(const Feature& wanted, const FeatureValues& first)
    : name_(wanted.name),
      list_(first.list),
      dtype_(wanted.dtype.value_or(default_dtype(first.list))),
      holds_images_(!wanted.dtype && is_one_image(first)) {
  if (holds_images_) {
    shape_ = wanted_image_shape(wanted.shape, first.strings[0]);
  } else {
    const Shape found = flat_shape(first, dtype_);
    if (found.elements() == 0) reject("it holds no values");
    shape_ = wanted.shape ? resolve_reshape(found, *wanted.shape) : found;
  }
  elements_ = shape_.elements();
}

void FeatureColumn::write_row(const FeatureValues& values, std::byte* out) const {
  if (values.list != list_) reject("it is {}, but in the first record {}", list_name(values.list), list_name(list_));
  if (list_ == ValueList::Floats) write_numbers(values.floats, out);
  if (list_ == ValueList::Integers) write_numbers(values.integers, out);
  if (list_ == ValueList::Bytes) write_bytes(values.strings, out);
}

void FeatureColumn::write_bytes(const std::vector<std::string_view>& strings, std::byte* out) const {
  const std::span row(reinterpret_cast<std::uint8_t*>(out), row_bytes());
  if (holds_images_) {
    if (strings.size() != 1) reject("it holds {} strings, but one image was expected", strings.size());
    read_image(strings[0], shape_, row);
    return;
  }
  if (total_size(strings) != row.size()) {
    reject("it has {} bytes, but {} of shape {} needs {}", total_size(strings), dtype_, shape_, row.size());
  }
  for (const std::string_view string : strings) out = std::ranges::copy(std::as_bytes(std::span(string)), out).out;
  if (dtype_ == DType::Bool) std::ranges::replace_if(row, [](std::uint8_t byte) { return byte > 1; }, 1);
}

template <class From>
void FeatureColumn::write_numbers(const std::vector<From>& numbers, std::byte* out) const {
  if (numbers.size() != elements_)
    reject("it has {} values, but the shape {} needs {}", numbers.size(), shape_, elements_);
  visit_dtype(dtype_, [&]<class To>(To) {
    std::ranges::transform(numbers, reinterpret_cast<To*>(out), [&](From number) {
      const To converted = convert_element<To>(number);
      const auto kept = static_cast<double>(converted), given = static_cast<double>(number);
      if (is_float(dtype_of<To>) ? std::isfinite(kept) != std::isfinite(given) : kept != given) {
        reject("it holds {}, which does not fit {}; if it is a quantity, read it as float32", number, dtype_);
      }
      return converted;
    });
  });
}

}  // namespace kerata::data
