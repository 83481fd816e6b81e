#include "train/input_scale.h"

#include <algorithm>
#include <cmath>

#include "core/format.h"
#include "train/feed.h"
#include "train/model_impl.h"

namespace kerata {
namespace {

constexpr double kLargestByte = 255;

// Scaled data may stray beyond the training's range, as with added noise, so the line is drawn well towards the
// unscaled range. Whole numbers alone are a sign of their own, and need not be as large.
constexpr double kRoomForWholeNumbers = 2, kRoomForOthers = 8;

// Both ends take in 0.
struct ValueRange {
  double least = 0;
  double most = 0;

  double largest() const { return std::max(-least, most); }
};

template <class T>
ValueRange range_of(std::span<const T> values) {
  ValueRange range;
  for (const T value : values) {
    range = {std::min<double>(range.least, value), std::max<double>(range.most, value)};
    if (std::is_same_v<T, std::uint8_t> && range.most == kLargestByte) break;
  }
  return range;
}

template <class Float>
std::optional<std::size_t> first_unscaled(const InputScale& scale, std::span<const Float> values) {
  if (scale.divisor <= 1) return std::nullopt;
  const auto first_beyond = [&](double room) {
    const double limit = scale.largest * std::min(room, std::sqrt(scale.divisor));
    return std::ranges::find_if(values, [limit](float value) { return std::abs(value) > limit; });
  };
  auto found = first_beyond(kRoomForWholeNumbers);
  if (found != values.end() && std::ranges::any_of(values, [](float value) { return value != std::floor(value); })) {
    found = first_beyond(kRoomForOthers);
  }
  return found == values.end() ? std::nullopt : std::optional<std::size_t>(found - values.begin());
}

// All of an input's values, or a stream's first.
Array sample_of_input(const Dataset& batches, std::size_t input) {
  return batches.source() != nullptr ? batches.source()->x[input] : batches.iterate(0, 0).next().value().x[input];
}

}  // namespace

InputScale InputScale::of(const Array& unscaled, double divisor) {
  const ValueRange range = visit_dtype(unscaled.dtype(), [&]<class T>(T) { return range_of(unscaled.values<T>()); });
  return {divisor, std::max(range.largest(), 1.0) / divisor, range.least < 0};
}

bool InputScale::matches(std::span<const float> values) const {
  const ValueRange range = range_of(values);
  if (range.largest() == 0) return true;  // Zeros are the same on every scale.
  const bool leaves_sign = !has_negatives && range.least < -largest / 4;
  return !leaves_sign && range.largest() <= largest * kRoomForWholeNumbers &&
         range.largest() >= largest / kRoomForOthers;
}

std::optional<std::size_t> InputScale::find_unscaled(std::span<const float> values) const {
  return first_unscaled(*this, values);
}

std::optional<InputScale> input_scale(const Model& model, std::size_t input) {
  const train::InputScales& scales = ModelImpl::of(model).input_scales;
  const auto found = scales.find(input);
  return found == scales.end() ? std::nullopt : std::optional(found->second);
}

void set_input_scale(const Model& model, const std::optional<InputScale>& scale, std::size_t input) {
  if (const std::size_t inputs = std::max<std::size_t>(model.inputs().size(), 1); input >= inputs) {
    reject("a scale is given for input {}, but the model has {} input(s)", input, inputs);
  }
  train::InputScales& scales = ModelImpl::of(model).input_scales;
  if (!scale) {
    scales.erase(input);
    return;
  }
  if (!(scale->divisor > 0 && std::isnormal(static_cast<float>(scale->divisor)) && scale->largest > 0)) {
    reject("an input's scale needs a divisor and a largest value above 0, found {} and {}", scale->divisor,
           scale->largest);
  }
  scales[input] = *scale;
}

namespace train {

std::vector<float> input_divisors(const Model& model) {
  std::vector<float> divisors;
  for (const auto& [input, scale] : ModelImpl::of(model).input_scales) {
    divisors.resize(input, 1);
    divisors.push_back(static_cast<float>(scale.divisor));
  }
  return divisors;
}

void check_scaled(const Model& model, std::size_t input, const Array& x, std::string_view what,
                  std::int64_t first_row) {
  const std::optional<InputScale> scale = input_scale(model, input);
  if (!scale || x.divisor() != 1 || x.size() == 0) return;
  check_scaled(*scale, x.bytes(), x.dtype(), static_cast<std::size_t>(x.size() / x.rows()), what, first_row);
}

void check_scaled(const InputScale& scale, std::span<const std::byte> bytes, DType dtype, std::size_t row_elements,
                  std::string_view what, std::int64_t first_row) {
  if (scale.divisor <= 1 || size_of(dtype) == 1) return;
  const auto row_of = [&](std::size_t place) { return first_row + static_cast<std::int64_t>(place / row_elements); };
  visit_dtype(dtype, [&]<class T>(T) {
    const std::span values(reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T));
    if constexpr (is_float(dtype_of<T>)) {
      const std::optional<std::size_t> place = first_unscaled(scale, values);
      if (!place) return;
      reject(
          "row {0} of {1} holds the float {2:g}, but the model was trained on inputs divided by {3:g}, which reached "
          "{4:.3g}; divide these by {3:g} too, as --scale 1/{3:g} does on the command line. If they are meant as they "
          "are, give --scale 1, or call set_input_scale(model, std::nullopt)",
          row_of(*place), what, static_cast<float>(values[*place]), scale.divisor, scale.largest);
    } else {
      const double reached = scale.largest * scale.divisor, limit = std::max(reached * kRoomForOthers, kLargestByte);
      const auto found = std::ranges::find_if(values, [limit](double value) { return std::abs(value) > limit; });
      if (found == values.end()) return;
      reject(
          "row {} of {} holds the integer {}, but the model was trained on integers that reached {:g}, divided by "
          "{:g}; "
          "divide these so that they reach about {:.3g} too, as --scale does on the command line",
          row_of(found - values.begin()), what, *found, reached, scale.divisor, scale.largest);
    }
  });
}

Config input_scales_to_config(const Model& model) {
  Config::List saved;
  for (const auto& [input, scale] : ModelImpl::of(model).input_scales) {
    saved.emplace_back(Config::Object{{"input", input},
                                      {"divisor", scale.divisor},
                                      {"largest", scale.largest},
                                      {"has_negatives", scale.has_negatives}});
  }
  return saved.empty() ? Config() : Config(saved);
}

void set_input_scales(const Model& model, const Config& saved) {
  ModelImpl::of(model).input_scales.clear();
  if (saved.is_null()) return;
  for (const Config& scale : saved.as_list()) {
    const Config* has_negatives = scale.find("has_negatives");
    set_input_scale(model,
                    InputScale{scale.at("divisor").as_number(), scale.at("largest").as_number(),
                               has_negatives != nullptr && has_negatives->as_bool()},
                    static_cast<std::size_t>(scale.at("input").as_integer()));
  }
}

NewInputScales::NewInputScales(const Model& model, const Layout& layout, const Dataset& batches)
    : scales_(ModelImpl::of(model).input_scales), earlier_(scales_) {
  for (std::size_t input = 0; input < layout.inputs; ++input) {
    if (!is_float(model.inputs()[input].dtype())) continue;
    const DType dtype = layout.tables[input].dtype;
    const double divisor = layout.divisors[input];
    const std::optional<InputScale> known = input_scale(model, input);
    if (!is_integer(dtype)) {
      // Floats are checked against any other divisor. Against 1, nothing shows whether they were scaled.
      if (!known) continue;
      const Array sample = known->divisor == 1 ? Array() : sample_of_input(batches, input).astype(DType::Float32);
      if (!sample.defined() || !known->matches(sample.values())) scales_.erase(input);
      continue;
    }
    InputScale scale{divisor, kLargestByte / divisor};
    if (batches.source() != nullptr) scale = InputScale::of(batches.source()->x[input].stored(), divisor);
    if (known && static_cast<float>(known->divisor) == divisor) {
      scale = {known->divisor, std::max(scale.largest, known->largest), scale.has_negatives || known->has_negatives};
    }
    scales_[input] = scale;
  }
}

NewInputScales::~NewInputScales() {
  if (earlier_) scales_ = *std::move(earlier_);
}

}  // namespace train
}  // namespace kerata
