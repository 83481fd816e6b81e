#include "data/hub/repository.h"
#include <algorithm>
#include <charconv>
#include <regex>
#include <sstream>
#include "core/environment.h"
#include "core/file.h"
#include "core/format.h"
#include "data/hub/blob.h"

namespace kerata::data {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kCommitDigits = 40;

std::string setting(const char* variable, const std::string& otherwise) {
  const std::string value = environment_variable(variable);
  if (value.starts_with("~/")) return environment_variable("HOME") + value.substr(1);
  return value.empty() ? otherwise : value;
}

bool is_switched_on(const char* variable) {
  return std::regex_match(environment_variable(variable), std::regex("1|on|yes|true", std::regex::icase));
}

std::string hub_home() {
  return setting("HF_HOME", setting("XDG_CACHE_HOME", environment_variable("HOME") + "/.cache") + "/huggingface");
}

std::string first_word_of(const std::string& text) {
  std::string word;
  std::istringstream(text) >> word;
  return word;
}

std::string word_in(const fs::path& file) {
  std::error_code ignored;
  return fs::is_regular_file(file, ignored) ? first_word_of(read_file(file)) : "";
}

std::string endpoint() {
  std::string url = setting("HF_ENDPOINT", "https://huggingface.co");
  return url.erase(url.find_last_not_of('/') + 1);
}

HttpRequest hub_request(const std::string& path) {
  HttpRequest request{.url = endpoint() + path, .headers = {"Accept-Encoding: identity"}};
  request.seconds_of_silence = std::max(
      request.seconds_of_silence, std::strtol(environment_variable("HF_HUB_DOWNLOAD_TIMEOUT").c_str(), nullptr, 10));
  const std::string token =
      first_word_of(setting("HF_TOKEN", word_in(setting("HF_TOKEN_PATH", hub_home() + "/token"))));
  if (!token.empty() && !is_switched_on("HF_HUB_DISABLE_IMPLICIT_TOKEN"))
    request.headers.push_back("Authorization: Bearer " + token);
  return request;
}

std::string escaped(std::string_view text) {
  std::string url;
  for (const unsigned char c : text)
    url += std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_' ? std::string(1, static_cast<char>(c))
                                                                    : fmt::format("%{:02X}", c);
  return url;
}

// A repository that was renamed, and a small file, lead elsewhere on the same hub.
HttpResponse ask_about(std::string path) {
  constexpr int kMostRedirects = 5;
  for (int redirects = 0;; ++redirects) {
    HttpResponse answer = send(hub_request(path));
    path = answer.headers["location"];
    if (!path.starts_with('/') || answer.headers.contains("x-linked-size") || redirects == kMostRedirects)
      return answer;
  }
}

void expect_access(HttpResponse& answer, const std::string& revision) {
  const std::string& code = answer.headers["x-error-code"];
  if (code == "GatedRepo") reject("it is gated: accept its terms on the hub, and set HF_TOKEN or run `hf auth login`");
  if (code == "RevisionNotFound") reject("it has no revision {}", revision);
  if (answer.status >= 400)
    reject("the hub has no such repository, or it is private and needs HF_TOKEN (HTTP {})", answer.status);
}

}  // namespace

Repository::Repository(std::string source) : source_(std::move(source)), folder_(source_) {
  if (!source_.starts_with(kHubScheme)) return;
  std::smatch parts;
  constexpr std::size_t kLongest = 300;
  if (source_.size() > kLongest || source_.find("..") != std::string::npos ||
      !std::regex_match(source_, parts, std::regex(R"(hf://((?:\w[\w.-]*/)?\w[\w.-]*)/?(?:@(\w[\w./-]*))?)"))) {
    reject("expected hf://ORG/NAME or hf://ORG/NAME@REVISION");
  }
  name_ = parts[1];
  if (parts[2].matched) revision_ = parts[2];
  if (revision_.size() == kCommitDigits && is_hash(revision_)) commit_ = revision_;
  folder_ = fs::path(setting("HF_HUB_CACHE", hub_home() + "/hub")) /
            ("models--" + std::regex_replace(name_, std::regex("/"), "--"));
  if (is_switched_on("HF_HUB_OFFLINE")) why_offline_ = "HF_HUB_OFFLINE is set";
}

std::optional<fs::path> Repository::find(const std::string& file) {
  std::error_code ignored;
  if (name_.empty()) return fs::exists(folder_ / file, ignored) ? std::optional(folder_ / file) : std::nullopt;
  if (!commit_.empty()) {
    if (auto found = cached(file)) return found;
    if (fs::exists(folder_ / ".no_exist" / commit_ / file, ignored)) return std::nullopt;
  }
  try {
    return why_offline_.empty() ? fetch(file) : cached(file);
  } catch (const fs::filesystem_error& error) {
    reject("cannot write to Hugging Face's cache, which HF_HUB_CACHE moves: {}", error.what());
  }
}

bool Repository::may_have(const std::string& file) const {
  std::error_code ignored;
  const std::string commit = commit_.empty() ? word_in(folder_ / "refs" / revision_) : commit_;
  return !why_offline_.empty() && !fs::exists(folder_ / ".no_exist" / commit / file, ignored);
}

fs::path Repository::require(const std::string& file) {
  if (const std::optional<fs::path> found = find(file)) return *found;
  if (!why_offline_.empty()) reject("its {} is not in the cache, and {}", file, why_offline_);
  reject("it has no {}", file);
}

std::optional<fs::path> Repository::cached(const std::string& file) const {
  const std::string commit = commit_.empty() ? word_in(folder_ / "refs" / revision_) : commit_;
  const fs::path path = folder_ / "snapshots" / commit / file;
  std::error_code ignored;
  return is_hash(commit) && fs::exists(path, ignored) ? std::optional(path) : std::nullopt;
}

void Repository::settle_on(const std::string& commit) {
  if (!commit_.empty()) return;
  if (!is_hash(commit)) reject("{} does not answer as a hub does: it names no commit", endpoint());
  commit_ = commit;
  const fs::path reference = folder_ / "refs" / revision_;
  if (word_in(reference) == commit) return;
  fs::create_directories(reference.parent_path());
  write_file(reference, commit);
}

std::optional<fs::path> Repository::fetch(const std::string& file) {
  const auto address = [&] {
    return fmt::format("/{}/resolve/{}/{}", name_, escaped(commit_.empty() ? revision_ : commit_),
                       std::regex_replace(escaped(file), std::regex("%2F"), "/"));
  };
  HttpResponse answer;
  try {
    answer = ask_about(address());
    if (answer.status >= 500 || answer.status == 429) reject("HTTP {}", answer.status);
  } catch (const InputError& error) {
    why_offline_ = fmt::format("{} cannot be reached: {}", endpoint(), error.what());
    return cached(file);
  }
  // Once the repository is known to be there, only the file can be missing.
  if (!commit_.empty() && answer.status == 404) {
    fs::create_directories((folder_ / ".no_exist" / commit_ / file).parent_path());
    if (answer.headers["x-error-code"] == "EntryNotFound") write_file(folder_ / ".no_exist" / commit_ / file, "");
    return std::nullopt;
  }
  if (answer.headers["x-error-code"] == "EntryNotFound") return std::nullopt;
  expect_access(answer, revision_);
  settle_on(answer.headers["x-repo-commit"]);
  if (auto found = cached(file)) return found;

  const auto either = [&](const char* linked, const char* own) {
    return answer.headers[answer.headers.contains(linked) ? linked : own];
  };
  const std::string hash = std::regex_replace(either("x-linked-etag", "etag"), std::regex("^W/|\""), "");
  const std::string length = either("x-linked-size", "content-length");
  std::int64_t size = -1;
  std::from_chars(length.data(), length.data() + length.size(), size);
  if (!is_hash(hash) || size < 0) reject("the hub gives no checksum or size for {}", file);
  HttpRequest request = hub_request(address());
  request.name = file;
  with_context("cannot download " + file, [&] {
    download_blob(request, folder_ / "blobs" / hash, size,
                  folder_.parent_path() / ".locks" / folder_.filename() / (hash + ".lock"));
  });
  const fs::path link = folder_ / "snapshots" / commit_ / file;
  fs::create_directories(link.parent_path());
  if (std::error_code raced; !fs::exists(link)) {
    fs::remove(link, raced);
    fs::create_symlink((folder_ / "blobs" / hash).lexically_relative(link.parent_path()), link, raced);
  }
  return fs::exists(link) ? link : folder_ / "blobs" / hash;
}

}  // namespace kerata::data
