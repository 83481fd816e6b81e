#include "train/input_scale.h"

#include <algorithm>
#include <cmath>

#include "core/format.h"
#include "train/feed.h"
#include "train/model_impl.h"

namespace kerata {
namespace {

constexpr double kLargestByte = 255;

double largest_magnitude(const Array& array) {
  return visit_dtype(array.dtype(), [&]<class T>(T) {
    double largest = 0;
    for (const T value : array.values<T>()) {
      largest = std::max(largest, std::abs(static_cast<double>(value)));
      if (std::is_same_v<T, std::uint8_t> && largest == kLargestByte) break;
    }
    return largest;
  });
}

}  // namespace

InputScale InputScale::of(const Array& unscaled, double divisor) {
  return {divisor, std::max(largest_magnitude(unscaled), 1.0) / divisor};
}

// Scaled data may stray beyond the training's range, as with added noise, so the line is drawn well towards the
// unscaled range. Whole numbers alone are a sign of their own, and need not be as large.
std::optional<std::size_t> InputScale::find_unscaled(std::span<const float> values) const {
  constexpr double kRoomForWholeNumbers = 2, kRoomForOthers = 8;
  if (divisor <= 1) return std::nullopt;
  const auto first_beyond = [&](double room) {
    const double limit = largest * std::min(room, std::sqrt(divisor));
    return std::ranges::find_if(values, [limit](float value) { return std::abs(value) > limit; });
  };
  auto found = first_beyond(kRoomForWholeNumbers);
  if (found != values.end() && std::ranges::any_of(values, [](float value) { return value != std::floor(value); })) {
    found = first_beyond(kRoomForOthers);
  }
  return found == values.end() ? std::nullopt : std::optional<std::size_t>(found - values.begin());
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
  if (!scale || x.stored().dtype() != DType::Float32) return;
  if (const auto place = scale->find_unscaled(x.values())) {
    reject_unscaled(*scale, what, first_row + static_cast<std::int64_t>(*place) / (x.size() / x.rows()),
                    x.values()[*place]);
  }
}

void reject_unscaled(const InputScale& scale, std::string_view what, std::int64_t row, float value) {
  reject(
      "row {0} of {1} holds the float {2:g}, but the model was trained on inputs divided by {3:g}, which reached "
      "{4:.3g}; divide these by {3:g} too, as --scale 1/{3:g} does on the command line",
      row, what, value, scale.divisor, scale.largest);
}

Config input_scales_to_config(const Model& model) {
  Config::List saved;
  for (const auto& [input, scale] : ModelImpl::of(model).input_scales) {
    saved.emplace_back(Config::Object{{"input", input}, {"divisor", scale.divisor}, {"largest", scale.largest}});
  }
  return saved.empty() ? Config() : Config(saved);
}

void set_input_scales(const Model& model, const Config& saved) {
  ModelImpl::of(model).input_scales.clear();
  if (saved.is_null()) return;
  for (const Config& scale : saved.as_list()) {
    set_input_scale(model, InputScale{scale.at("divisor").as_number(), scale.at("largest").as_number()},
                    static_cast<std::size_t>(scale.at("input").as_integer()));
  }
}

NewInputScales::NewInputScales(const Model& model, const Layout& layout, const Dataset& batches)
    : scales_(ModelImpl::of(model).input_scales), earlier_(scales_) {
  for (std::size_t input = 0; input < layout.inputs; ++input) {
    if (model.inputs()[input].dtype() != DType::Float32) continue;
    const DType dtype = layout.tables[input].dtype;
    const double divisor = layout.divisors[input];
    const std::optional<InputScale> known = input_scale(model, input);
    if (dtype == DType::Float32 || dtype == DType::Bool) {
      // Floats are checked against any other divisor. Against 1, nothing shows whether they were scaled.
      if (known && known->divisor == 1) scales_.erase(input);
      continue;
    }
    InputScale scale{divisor, kLargestByte / divisor};
    if (batches.source() != nullptr) scale = InputScale::of(batches.source()->x[input].stored(), divisor);
    if (known && static_cast<float>(known->divisor) == divisor) {
      scale = {known->divisor, std::max(scale.largest, known->largest)};
    }
    scales_[input] = scale;
  }
}

NewInputScales::~NewInputScales() {
  if (earlier_) scales_ = *std::move(earlier_);
}

}  // namespace train
}  // namespace kerata
