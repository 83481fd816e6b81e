#include <cmath>

#include "kerata/callbacks.h"
#include "kerata/model.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

// Whether `key` is `name` with any of "val_", an output's name and "weighted_" in front.
bool is_logged_as(std::string_view key, const std::string& name) { return key == name || key.ends_with("_" + name); }

// A second metric of one name is logged with "_1" behind it.
std::string_view without_copy_number(std::string_view key) {
  const std::size_t end = key.find_last_not_of("0123456789");
  return end < key.size() - 1 && key[end] == '_' ? key.substr(0, end) : key;
}

std::optional<bool> higher_is_better(const Model& model, std::string_view key) {
  Metric closest;  // "binary_accuracy" also ends in "accuracy", so the longest name wins.
  if (const auto& options = model.compile_options()) {
    for (const auto* metrics : {&options->metrics, &options->weighted_metrics}) {
      for (const Metric& metric : *metrics) {
        if (is_logged_as(key, metric.name()) && (!closest || metric.name().size() > closest.name().size())) {
          closest = metric;
        }
      }
    }
  }
  if (closest) return closest.impl().higher_is_better();
  if (is_logged_as(key, "loss")) return false;
  const std::string_view stem = without_copy_number(key);
  return stem == key ? std::nullopt : higher_is_better(model, stem);
}

}  // namespace

Monitor::Monitor(std::string name, std::string mode, double min_delta)
    : name_(std::move(name)), mode_(std::move(mode)), min_delta_(std::abs(min_delta)) {
  expect_one_of("mode", mode_, {"auto", "min", "max"});
  expect_at_least("min_delta", min_delta_, 0);
}

std::optional<double> Monitor::read(const Logs& logs) const {
  if (const std::optional<double> value = logs.find(name_); value || logs.names().empty()) return value;
  const bool lacks_validation = name_.starts_with("val_") && logs.find(name_.substr(4));
  reject("a callback monitors \"{}\", but the logs have only {}; {}", name_, join(logs.names()),
         lacks_validation ? "name one of those, or give validation data and watch it at the end of an epoch"
                          : "name one of those");
}

void Monitor::check(const Model& model, const Logs& logs) const { improves(model, read(logs).value_or(NAN), best_); }

bool Monitor::improves(const Model& model, double value, std::optional<double> reference) const {
  const std::optional<bool> maximizes = mode_ == "auto" ? higher_is_better(model, name_) : mode_ == "max";
  if (!maximizes) reject("cannot tell whether \"{}\" should rise or fall; set mode to \"max\" or \"min\"", name_);
  if (!reference) return !std::isnan(value);
  return *maximizes ? value - min_delta_ > *reference : value + min_delta_ < *reference;
}

bool Monitor::record(const Model& model, double value) {
  if (!improves(model, value, best_)) return false;
  best_ = value;
  return true;
}

}  // namespace kerata
