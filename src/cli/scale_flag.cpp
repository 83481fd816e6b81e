#include "cli/scale_flag.h"

#include <charconv>

#include "cli/model_argument.h"
#include "cli/output.h"
#include "cli/raw_inputs.h"
#include "cli/value_ranges.h"

namespace kerata::cli {
namespace {

constexpr double kUnitRangeDivisor = 255;
constexpr std::string_view kFloatsSetting = "--scale, on floats", kDivisorSetting = "--scale, as a divisor";

// The inverse of "0.5" or "1/255", since 8-bit data is divided as it is read.
double parse_divisor(const std::string& scale) {
  const char* const last = scale.data() + scale.size();
  double numerator = 0;
  double denominator = 1;
  std::from_chars_result parsed = std::from_chars(scale.data(), last, numerator);
  if (parsed.ptr != last && *parsed.ptr == '/') parsed = std::from_chars(parsed.ptr + 1, last, denominator);
  const double divisor = denominator / numerator;
  if (parsed.ec != std::errc() || parsed.ptr != last || !(divisor > 1e-30 && divisor < 1e30)) {
    reject("--scale: expected a positive number such as 0.5 or 1/255, found \"{}\"", scale);
  }
  return divisor;
}

std::string scaled_by(double divisor) {
  if (divisor == 1) return "Inputs are not scaled";
  return divisor > 1 ? fmt::format("Inputs are scaled by 1/{:g}", divisor)
                     : fmt::format("Inputs are scaled by {:g}", 1 / divisor);
}

// A script may give --scale for bytes and for floats that are scaled already, and those must not be scaled twice.
bool floats_need(double divisor, const std::optional<InputScale>& recorded, const Array& sample) {
  if (recorded && (divisor < 1 || static_cast<float>(recorded->divisor) != static_cast<float>(divisor))) return true;
  return recorded.value_or(InputScale{divisor}).find_unscaled(sample.values()).has_value();
}

}  // namespace

void ScaleFlag::declare(CLI::App& parser) {
  parser
      .add_option_function<std::string>(
          "--scale", [this](const std::string& text) { wanted_ = parse_divisor(text); },
          "Multiplies the inputs, as 1/255 or 1 (default: as in the model's training)")
      ->type_name("F");
}

void ScaleFlag::set_model(const std::string& name_or_path) { expects_unit_range_ = is_reference_name(name_or_path); }

// The data's checksum shows the scale of bytes, but other data is divided before `fit` sees it.
void ScaleFlag::resume(const std::optional<SavedRun>& run) {
  resumed_ = run;
  const Config* saved = run ? run->settings.find(kDivisorSetting) : nullptr;
  if (saved == nullptr) return;
  if (wanted_ && static_cast<float>(*wanted_) != static_cast<float>(saved->as_number())) {
    reject("the run in the checkpoints has another --scale, 1/{:g}; leave out the flag, or name another folder",
           saved->as_number());
  }
  wanted_ = saved->as_number();
}

double ScaleFlag::divisor_for(const Model& model, const Array& sample, bool trains) {
  double divisor = 1;
  if (would_scale_twice(model, sample)) {
    say("Inputs are not scaled, in spite of --scale: the model does that itself");
  } else {
    divisor =
        sample.dtype() == DType::Float32 ? for_floats(model, sample, trains) : for_integers(model, sample, trains);
  }
  has_seen_training_ |= trains;
  return divisor;
}

bool ScaleFlag::began_in_version_1() const { return resumed_ && resumed_->first_version == 1; }

// Wider data may need --scale to come down to the bytes that such a model takes.
bool ScaleFlag::would_scale_twice(const Model& model, const Array& sample) const {
  if (wanted_.value_or(1) <= 1 || began_in_version_1() || !is_float(model.inputs()[0].dtype())) return false;
  const std::optional<InputScale> recorded = input_scale(model);
  if (unseen_by_fit_ || (recorded && recorded->divisor != 1)) return false;
  return (recorded ? takes_raw_inputs(model) : scales_bytes_itself(model)) && fit_in_bytes(sample);
}

double ScaleFlag::for_floats(const Model& model, const Array& sample, bool trains) {
  const double divisor = wanted_ ? for_floats_with_flag(model, sample, trains) : 1;
  const std::optional<InputScale> recorded = input_scale(model);
  if (trains) {
    expects_unit_range_ &= InputScale{kUnitRangeDivisor}.matches(sample.values());
    // `fit` would drop it too, but the other parts are settled before that.
    if (recorded && !recorded->find_unscaled(sample.values()) && !recorded->matches(sample.values())) {
      note("The model's recorded scale is dropped, since these floats have another range");
      set_input_scale(model, std::nullopt);
    }
  } else if (!wanted_ && recorded && recorded->divisor == 1 && recorded->largest > kUnitRangeDivisor / 2 &&
             are_fractions(sample)) {
    reject(
        "the inputs are floats within -1..1, but the model was trained on unscaled integers that reached {:g}; give "
        "--scale 255 if they were divided by that, or --scale 1 if they are meant as they are",
        recorded->largest);
  }
  return divisor;
}

double ScaleFlag::for_floats_with_flag(const Model& model, const Array& sample, bool trains) {
  if (resumed_ && resumed_->settings.find(kFloatsSetting) == nullptr) {
    say("Floats are not scaled, as in the checkpoint");
    return 1;
  }
  if (!scales_floats_ && !floats_need(*wanted_, input_scale(model), sample)) {
    say("Floats are not scaled: --scale applies only to those that plainly lack it");
    return 1;
  }
  scales_floats_ = true;
  say(scaled_by(*wanted_));
  return impose(*wanted_, model, sample, trains);
}

double ScaleFlag::for_integers(const Model& model, const Array& sample, bool trains) {
  const bool are_bytes = sample.dtype() == DType::UInt8;
  if (wanted_) {
    if (const DType taken = model.inputs()[0].dtype(); !is_float(taken) && *wanted_ != 1 && !resumed_) {
      reject("the model takes {}, which cannot hold scaled values; leave out --scale", to_string(taken));
    }
    if (trains && !are_bytes && *wanted_ != 1 && resumed_ && !began_in_version_1() &&
        resumed_->settings.find(kDivisorSetting) == nullptr) {
      reject("the run in the checkpoints has no --scale; leave out the flag, or name another folder");
    }
    say(scaled_by(*wanted_));
    return impose(*wanted_, model, sample, trains);
  }
  if (are_bytes && resumed_ && resumed_->byte_divisor) {
    say(scaled_by(*resumed_->byte_divisor) + ", as in the checkpoint");
    return impose(*resumed_->byte_divisor, model, sample, trains);
  }
  if (sample.dtype() == DType::Bool) return 1;
  if (unseen_by_fit_) return unseen_by_fit_->divisor;
  if (const std::optional<InputScale> recorded = input_scale(model)) {
    constexpr double kMostForBytes = 8 * kUnitRangeDivisor;
    if (are_bytes && recorded->divisor > 1 && recorded->largest * recorded->divisor > kMostForBytes) {
      reject("the inputs are 8-bit, but the model was trained on integers that reached {:g}; give their --scale",
             recorded->largest * recorded->divisor);
    }
    if (!has_seen_training_) say(scaled_by(recorded->divisor) + ", as in the model's training");
    return are_bytes ? recorded->divisor : 1;  // The model divides wider integers itself, with no copy of them.
  }
  if (!are_bytes && (resumed_ || has_seen_training_ || !are_wide_pixels(sample))) return 1;
  if (expects_unit_range_) {
    say(scaled_by(kUnitRangeDivisor) + ", to 0..1 (--scale 1 keeps them at 0..255)");
    return impose(kUnitRangeDivisor, model, sample, trains);
  }
  if (!takes_raw_inputs(model)) {
    reject(
        "the inputs {}, and the model does not say how they are scaled; give --scale 1/255 if it takes 0..1, "
        "or --scale 1 if it takes 0..255",
        are_bytes ? "are 8-bit" : "look like 8-bit images");
  }
  say("Inputs are not scaled: the model takes them as they are");
  return 1;
}

// The model's own scale gives way, or it would be applied, or checked, as well.
double ScaleFlag::impose(double divisor, const Model& model, const Array& sample, bool trains) {
  if (has_seen_training_) return divisor;
  set_input_scale(model, std::nullopt);
  if (!trains) return divisor;
  if (sample.dtype() == DType::UInt8) {
    set_input_scale(model, InputScale::of(sample, divisor));
  } else {
    unseen_by_fit_ = InputScale::of(sample, divisor);
  }
  return divisor;
}

void ScaleFlag::add_settings(Config& settings) const {
  if (scales_floats_) settings.set(kFloatsSetting, true);
  if (unseen_by_fit_ && unseen_by_fit_->divisor != 1 && !began_in_version_1())
    settings.set(kDivisorSetting, unseen_by_fit_->divisor);
}

void ScaleFlag::record(const Model& model) const {
  if (unseen_by_fit_) set_input_scale(model, unseen_by_fit_);
}

void ScaleFlag::say(const std::string& choice) {
  if (choice != said_) note("{}", said_ = choice);
}

}  // namespace kerata::cli
