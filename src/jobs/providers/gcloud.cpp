#include "jobs/providers/gcloud.h"

#include <algorithm>
#include <cctype>
#include <sstream>

#include "core/format.h"

namespace kerata::jobs {
namespace {

// On one line, without the progress that comes before "ERROR: (gcloud.compute...)" and the details that follow "- ".
std::string gcloud_error(const Finished& failed) {
  const std::size_t start = failed.errors.rfind("ERROR: ");
  if (start == std::string::npos) return failed.complaint();
  std::string error = failed.errors.substr(start, failed.errors.find("\n- ", start) - start);
  const std::size_t name_end = error.starts_with("ERROR: (") ? error.find(") ") : std::string::npos;
  std::istringstream text(error.substr(name_end == std::string::npos ? error.find(' ') : name_end + 1));
  Words words;
  for (std::string word; text >> word;) words.push_back(word);
  return join(words, " ");
}

bool mentions(std::string text, std::initializer_list<std::string_view> phrases) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return std::ranges::any_of(phrases, [&](std::string_view phrase) { return text.find(phrase) != std::string::npos; });
}

// The APIs write "Permission 'tpu.nodes.get' denied", "Required 'compute.projects.get' permission" and "does not have
// storage.objects.get access".
std::string permission_in(const std::string& error) {
  for (const std::string_view before : {"ermission '", "Required '", "does not have "}) {
    const std::size_t found = error.find(before);
    if (found == std::string::npos) continue;
    const std::size_t start = found + before.size();
    std::string name = error.substr(start, error.find_first_of("' ", start) - start);
    if (std::ranges::count(name, '.') == 2) return name;
  }
  return "";
}

Trouble::Kind kind_of(const std::string& error) {
  using enum Trouble::Kind;
  if (mentions(error, {"no more capacity", "insufficient capacity", "resource_pool_exhausted", "stockout"})) {
    return NoCapacity;
  }
  // A login also fails to refresh for want of a network, and a quota of requests is back within a minute.
  if (mentions(error, {"connectionerror", "max retries exceeded", "per minute", "state preempted"})) return Passing;
  // Names are random, so the machine in the way is from an earlier try of the same request.
  if (mentions(error, {"already_exists"})) return Passing;
  if (mentions(error, {"permission_denied", "does not have permission", "gcloud auth login", "unauthenticated"})) {
    return Refused;
  }
  if (mentions(error, {"quota"})) return Quota;
  if (mentions(error, {"resource_exhausted", "\"code\": 8,"})) return NoCapacity;
  if (mentions(error, {"invalid_argument", "\"code\": 3,", "\"code\": 5,", "\"code\": 7,"})) {
    return Refused;
  }
  return Passing;
}

}  // namespace

Trouble gcloud_trouble(const Finished& failed, std::string_view purpose) {
  constexpr int kBadUsage = 2;
  const std::string error = gcloud_error(failed);
  const std::string permission = permission_in(error);
  const bool never_ran = failed.code == Finished::kNotStarted || failed.code == kBadUsage;
  const Trouble::Kind kind = never_ran || !permission.empty() ? Trouble::Kind::Refused : kind_of(error);
  // gcloud says "Create request issued" as soon as the service has accepted one. But without a plain refusal, the
  // answer may only have been lost.
  const bool seems_to_have_no_effect = kind != Trouble::Kind::Passing && !mentions(failed.errors, {"request issued"});
  const std::string cause = permission.empty() ? "" : fmt::format("the permission {} is missing. ", permission);
  return {kind, fmt::format("cannot {}: {}{}{}", purpose, cause, never_ran ? "" : "gcloud says: ", error),
          seems_to_have_no_effect};
}

bool gcloud_found_no_node(const Finished& failed) {
  const std::string error = gcloud_error(failed);
  return error.starts_with("NOT_FOUND") && mentions(error, {"/nodes/", "/queuedresources/"});
}

}  // namespace kerata::jobs
