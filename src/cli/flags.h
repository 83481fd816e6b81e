#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "kerata/reference_models.h"

namespace kerata::cli {

// Accepts whole numbers from `least` up to 2^31 - 1.
CLI::Validator whole_number(std::int64_t least);

template <class Count>
CLI::Option* add_count(CLI::App& parser, const std::string& name, Count& count, const std::string& help,
                       std::int64_t least = 1) {
  return parser.add_option(name, count, help)->type_name("N")->transform(whole_number(least));
}

CLI::Option* add_file(CLI::App& parser, const std::string& name, std::string& path, const std::string& help);
void add_model_argument(CLI::App& parser, std::string& model);
void add_json_flag(CLI::App& parser, bool& json);
void add_precision_flag(CLI::App& parser, std::string& precision);
// Does nothing if the flag was not given.
void apply_precision(const std::string& precision, Model& model);

// How to compute.
struct ComputeFlags {
  std::string device = "auto";
  int replicas = 0;
  int threads = 0;
  std::string precision;
  std::uint64_t seed = 0;

  void declare(CLI::App& parser);
  void declare_all_but_device(CLI::App& parser);
  // Makes or loads MODEL on the chosen devices.
  ReferenceModel open(const std::string& model) const;
  ReferenceModel open_with(const std::function<ReferenceModel()>& make) const;
};

void check_model_exists(const std::string& name_or_path);

// Makes the reference model of that name, or loads the file, which gets Keras's default settings.
ReferenceModel open_model(const std::string& name_or_path);

// Warns if MODEL is only an architecture.
void warn_if_untrained(const std::string& name_or_path);

}  // namespace kerata::cli
