#include "jobs/request.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "core/format.h"
#include "jobs/providers/tpu_options.h"
#include "jobs/request_config.h"
#include "jobs/variables.h"

namespace kerata::jobs {
namespace {

namespace fs = std::filesystem;

constexpr double kDefaultRentedHours = 24;

void check_label(std::string_view what, const std::string& text) {
  if (std::ranges::any_of(text, [](unsigned char c) { return std::iscntrl(c) != 0; })) {
    reject("the {} may hold no control character, but is {:?}", what, text);
  }
}

std::optional<fs::path> flag_value(const std::vector<std::string>& command, const std::string& flag) {
  for (std::size_t i = 0; i < command.size(); ++i) {
    if (command[i] == flag && i + 1 < command.size()) return command[i + 1];
    if (command[i].starts_with(flag + "=")) return command[i].substr(flag.size() + 1);
  }
  return std::nullopt;
}

// Only the working folder outlives a machine. For Kerata's own command, a mistake about that can be seen beforehand.
void check_kerata_command(const Request& request) {
  const Words command = command_after_env(request);
  if (command.size() < 2 || command[0] != "kerata") return;
  for (const char* flag : {"--checkpoint-dir", "--output"}) {
    const auto path = flag_value(command, flag);
    if (!path || path->empty()) continue;
    if (*path->lexically_normal().begin() == ".." || (path->is_absolute() && is_rented(request))) {
      reject("{} {} would be lost with the machine; give a path within the working folder", flag, path->string());
    }
  }
  if (command[1] == "train" && request.tpu.tier != "on-demand" && !flag_value(command, "--checkpoint-dir")) {
    warn("the command has no --checkpoint-dir, so it will begin again after each preemption");
  }
}

// The command does not run here, which is easy to forget.
void warn_of_unsent_files(const Request& request) {
  const auto is_sent = [&](const fs::path& word) {
    return std::ranges::any_of(request.files, [&](const fs::path& file) {
      const fs::path from_file =
          fs::absolute(word).lexically_normal().lexically_relative(fs::absolute(file).lexically_normal());
      return *from_file.begin() != ".." || file.filename() == word;
    });
  };
  for (const std::string& text : request.command) {
    const fs::path word = text;
    std::error_code ignored;
    if (word.is_absolute() || word == "." || word == "kerata" || word == flag_value(request.command, "--output"))
      continue;
    if (fs::exists(word, ignored) && !is_sent(word)) {
      warn("the command names {}, which is not among the files that are sent to the machine", word.string());
    }
  }
}

void check_output_folder(const fs::path& folder) {
  std::error_code ignored;
  fs::path nearest = folder;
  while (!fs::exists(nearest, ignored) && nearest.has_relative_path()) nearest = nearest.parent_path();
  if (!fs::is_directory(nearest, ignored) || access(nearest.c_str(), W_OK | X_OK) != 0) {
    reject("the outputs cannot go to {}: {} is not a folder that can be written to", folder.string(), nearest.string());
  }
}

// JSON holds only Unicode, and a resumed job must run exactly what was submitted.
void check_storable(const Request& request) {
  const Config config = to_config(request);
  const Config again = Config::parse(config.dump());
  for (const auto& [name, value] : config.as_object()) {
    if (again.at(name) != value) reject("the job's {} must be UTF-8", name);
  }
}

}  // namespace

void check_amount(std::string_view what, double value, bool may_be_zero) {
  constexpr double kLargest = 1e15;
  if (!(value > 0 || (may_be_zero && value == 0)) || value > kLargest) {
    reject("{} must be a finite number {}, but is {}", what, may_be_zero ? "of 0 or more" : "above 0", value);
  }
}

void check_prices(const Prices& prices) {
  check_amount("the price", prices.machine, true);
  check_amount("the on-demand price", prices.on_demand, true);
  check_amount("the host's price", prices.host, true);
  check_label("currency", prices.currency);
}

Request checked(Request request) {
  if (request.command.empty() || request.command.front().empty()) reject("a job needs a command");
  if (std::ranges::any_of(request.files, &fs::path::empty)) reject("a file to send has an empty name");
  check_label("name", request.name);
  check_variables(request);
  if (request.provider == "gcp-tpu") {
    request.tpu = checked(request.tpu);
    request.max_hours = request.max_hours.value_or(kDefaultRentedHours);
  } else if (request.provider != "local") {
    reject("unknown provider {:?}; the providers are local and gcp-tpu", request.provider);
  } else if (request.tpu != TpuOptions()) {
    reject("a zone, an accelerator type and the like are for the provider gcp-tpu, but the provider is local");
  }

  check_prices(request.prices);
  if (request.prices.on_demand > 0 && request.prices.machine == 0) {
    reject("to tell the saving, the machine's own price is needed too");
  }
  if (request.max_hours) check_amount("the limit on hours", *request.max_hours);
  if (request.max_cost) check_amount("the limit on cost", *request.max_cost);
  if (request.max_cost && request.prices.machine == 0) reject("a limit on cost needs the machine's price");
  check_amount("the limit on restarts", static_cast<double>(request.max_restarts), true);
  check_amount("the time between copies", request.sync_seconds);
  check_amount("the first wait", request.retry_seconds);

  check_kerata_command(request);
  warn_of_unsent_files(request);
  for (std::string& pattern : request.exclude) {
    pattern = fs::path(pattern).lexically_normal();
    if (pattern.ends_with('/')) pattern.pop_back();
  }
  request.output_folder = (fs::current_path() / request.output_folder).lexically_normal();
  check_output_folder(request.output_folder);
  check_storable(request);
  return request;
}

}  // namespace kerata::jobs
