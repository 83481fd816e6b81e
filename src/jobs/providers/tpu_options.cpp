#include "jobs/providers/tpu_options.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "core/format.h"
#include "jobs/providers/gcloud.h"

namespace kerata::jobs {
namespace {

// These go into gcloud's flags, some of which have a syntax of their own.
void check_identifier(std::string_view what, const std::string& value) {
  const auto is_fine = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("-_.:@/").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!std::ranges::all_of(value, is_fine))
    reject("the {} may hold only letters, digits and -_.:@/, but is {:?}", what, value);
}

std::string advised_runtime(const std::string& accelerator_type) {
  const std::string generation = accelerator_type.substr(0, accelerator_type.find('-'));
  if (generation == "v2" || generation == "v3" || generation == "v4") return "tpu-ubuntu2204-base";
  if (generation == "v5litepod") return "v2-alpha-tpuv5-lite";
  if (generation == "v5p") return "v2-alpha-tpuv5";
  if (generation == "v6e") return "v2-alpha-tpuv6e";
  reject(
      "no runtime version is known for {}: name one, or take a type of v2, v3, v4, v5litepod, v5p or v6e, such as "
      "v5litepod-8",
      accelerator_type);
}

bool is_slice(const std::string& accelerator_type) {
  constexpr int kLargestHost = 8;  // In every generation from v2 to v6e.
  const std::string_view digits = std::string_view(accelerator_type).substr(accelerator_type.rfind('-') + 1);
  int size = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), size);
  if (error == std::errc::invalid_argument || end != digits.data() + digits.size()) {
    reject("an accelerator type is a generation and a size, such as v5litepod-8, but this is {}", accelerator_type);
  }
  if (error != std::errc()) reject("there is no TPU as large as a {}", accelerator_type);
  return size > kLargestHost;
}

}  // namespace

TpuOptions checked(TpuOptions tpu) {
  if (tpu.zone.empty()) reject("gcp-tpu needs a zone, such as us-central1-a");
  if (tpu.accelerator_type.empty()) reject("gcp-tpu needs an accelerator type, such as v5litepod-8");
  if (tpu.tier != "on-demand" && tpu.tier != "spot" && tpu.tier != "preemptible") {
    reject("the tier must be on-demand, spot or preemptible, but is {:?}", tpu.tier);
  }
  check_identifier("zone", tpu.zone);
  check_identifier("accelerator type", tpu.accelerator_type);
  check_identifier("project", tpu.project);
  check_identifier("runtime version", tpu.runtime_version);
  check_identifier("service account", tpu.service_account);
  check_identifier("network", tpu.network);
  check_identifier("subnetwork", tpu.subnetwork);
  check_identifier("version of libtpu", tpu.libtpu_version);
  if (tpu.runtime_version.empty()) tpu.runtime_version = advised_runtime(tpu.accelerator_type);
  if (tpu.queued && tpu.tier == "preemptible") reject("Google's queue takes no preemptible TPUs; ask for a spot one");
  tpu.queued |= is_slice(tpu.accelerator_type) && tpu.tier != "preemptible";
  return tpu;
}

Command project_question() { return {{"gcloud", "config", "get", "project"}}; }

std::string default_project() {
  const Finished done = run_program(project_question(), after_seconds(kSecondsForAQuestion));
  if (!done.ok()) reject("{}", gcloud_trouble(done, "ask for the project").what());
  std::string project = done.output.substr(0, done.output.find('\n'));
  if (project.empty()) reject("no project is named, and gcloud has none set; `gcloud config set project ID` sets one");
  check_identifier("project", project);
  return project;
}

}  // namespace kerata::jobs
