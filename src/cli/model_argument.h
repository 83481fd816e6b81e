#pragma once

#include <CLI/CLI.hpp>
#include <string>

#include "kerata/reference_models.h"

namespace kerata::cli {

void add_model_argument(CLI::App& parser, std::string& model);

bool is_reference_name(const std::string& name);
void check_model_exists(const std::string& name_or_path);

// Makes the reference model of that name, or loads the file, which gets Keras's default settings.
ReferenceModel open_model(const std::string& name_or_path);

// Warns if MODEL is only an architecture.
void warn_if_untrained(const std::string& name_or_path);

}  // namespace kerata::cli
