#pragma once

#include <functional>
#include <string>
#include <vector>
#include "kerata/check.h"

namespace kerata::check {

struct Comparison {
  std::string name;
  // Says how the devices differ from the CPU, or nothing if they agree.
  std::function<std::string()> run;
};
using Comparisons = std::vector<Comparison>;

Comparisons op_comparisons(const Placement& placement);
Comparisons layer_comparisons(const Placement& placement);
Comparisons training_comparisons(const Placement& placement);

// Throws if the model does not fit.
CheckReport::Timing time_reference_model(const std::string& name, const Placement& placement);

}  // namespace kerata::check
