#include "nn/layers/margins.h"

#include <algorithm>
#include <array>

#include "nn/layers/checks.h"

namespace kerata {

AxisMargins::AxisMargins(const Margins1D& margins) : rank_(1), ends_{{margins.before, margins.after}} {}

AxisMargins::AxisMargins(const Margins& margins)
    : rank_(2), ends_{{margins.rows[0], margins.rows[1]}, {margins.columns[0], margins.columns[1]}} {}

AxisMargins::AxisMargins(const Margins3D& margins) : rank_(3) {
  for (const Margins1D& axis : {margins.planes, margins.rows, margins.columns}) {
    ends_.push_back({axis.before, axis.after});
  }
}

void AxisMargins::describe(Fields& fields, std::string_view key) {
  if (rank_ == 1) {
    fields(key, ends_.front());
  } else {
    fields(key, ends_);
  }
  // One number stands for all axes, and for both ends.
  if (ends_.size() == 1) ends_ = std::vector(rank_, ends_.front());
  for (Ends& ends : ends_) {
    if (ends.size() == 1) ends.push_back(ends.front());
  }
}

void AxisMargins::check(std::string_view key) const {
  if (ends_.size() != rank_ || !std::ranges::all_of(ends_, [](const Ends& ends) { return ends.size() == 2; })) {
    constexpr std::array kForms{"a number or a pair", "a number, a pair or two pairs",
                                "a number, three or three pairs"};
    const Config found = rank_ == 1 ? to_config(ends_.front()) : to_config(ends_);
    reject("{} must be {}, found {}", key, kForms.at(rank_ - 1), found.dump());
  }
  for (const Ends& ends : ends_) {
    for (const std::int64_t size : ends) {
      if (size != 0) expect_size(fmt::format("{} that is not 0", key), size);
    }
  }
}

}  // namespace kerata
