#pragma once

#include <string>
#include <vector>

#include "kerata/logs.h"

namespace kerata::cli {

// An SVG image with a panel for the loss and one for each metric, by epoch.
std::string draw_curves(const History& history);

struct Bar {
  std::string label;
  double value;
};

struct BarGroup {
  std::string name;
  std::vector<Bar> bars;
};

// An SVG image of labelled bars. Each group has its own scale.
std::string draw_bars(std::string_view title, std::string_view unit, const std::vector<BarGroup>& groups);

}  // namespace kerata::cli
