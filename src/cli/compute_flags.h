#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <functional>
#include <string>

#include "kerata/reference_models.h"

namespace kerata::cli {

void add_precision_flag(CLI::App& parser, std::string& precision);
void add_shard_flag(CLI::App& parser, Sharding& sharding);
// Does nothing if the flag was not given.
void apply_precision(const std::string& precision, Model& model);

// How to compute.
struct ComputeFlags {
  std::string device = "auto";
  int replicas = 0;
  Sharding sharding = Sharding::None;
  int threads = 0;
  std::string precision;
  std::uint64_t seed = 0;

  void declare(CLI::App& parser);
  void declare_all_but_device(CLI::App& parser);
  // Makes or loads MODEL on the chosen devices.
  ReferenceModel open(const std::string& model) const;
  ReferenceModel open_with(const std::function<ReferenceModel()>& make) const;
};

}  // namespace kerata::cli
