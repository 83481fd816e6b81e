#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace kerata {

/// The loss and the metrics by their Keras names, in the order they were set.
class Logs {
 public:
  /// Throws, and lists the names, if there is no such one.
  double operator[](std::string_view name) const;
  std::optional<double> find(std::string_view name) const;
  /// Adds an entry, or replaces its value.
  void set(std::string_view name, double value);

  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }
  std::vector<std::string> names() const;

 private:
  std::vector<std::pair<std::string, double>> entries_;
};

/// What `fit` returns.
struct History {
  /// One value an epoch, such as `history["val_loss"]`, with NaN where an epoch lacks it. Throws if all lack it.
  std::vector<double> operator[](std::string_view name) const;
  std::vector<std::string> names() const;

  std::vector<Logs> epochs;
  /// Each epoch's training time, with gathering and shuffling, and without compiling and validation.
  std::vector<double> epoch_seconds;
};

}  // namespace kerata
