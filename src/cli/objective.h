#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>
#include <vector>

#include "kerata/model.h"

namespace kerata::cli {

// The flags that replace a model's own optimizer, loss and metrics.
struct ObjectiveFlags {
  std::string optimizer;
  std::optional<double> learning_rate;
  std::string loss;
  std::vector<std::string> metrics;

  void declare_optimizer(CLI::App& parser);
  void declare_scores(CLI::App& parser);
  // Compiles the model again if a flag asks for that. Throws if it is left without a loss.
  void apply_to(Model& model) const;
};

}  // namespace kerata::cli
