#include "backends/remote/protocol/credentials.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <system_error>

#include "core/environment.h"
#include "core/file.h"
#include "core/format.h"

namespace kerata::backends::remote {
namespace {

constexpr std::string_view kCredentialsHeader = "kerata-credentials 1\ntoken ";
constexpr std::string_view kBearer = "Bearer ";
constexpr mode_t kForOthers = S_IRWXG | S_IRWXO;

// Only its owner may read the file.
void write_credentials(const std::filesystem::path& path, const Credentials& credentials) {
  const std::string text =
      fmt::format("{}{}\n{}{}", kCredentialsHeader, credentials.token, credentials.certificate, credentials.key);
  write_private_file(path, text);
}

std::string pem_block(const std::string& text, std::string_view label) {
  const std::string last_line = fmt::format("-----END {}-----", label);
  const std::size_t first = text.find(fmt::format("-----BEGIN {}-----", label));
  const std::size_t last = text.find(last_line, first);
  return last == std::string::npos ? "" : text.substr(first, last - first) + last_line + "\n";
}

bool has_any(const std::filesystem::path& path, mode_t bits) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && (status.st_mode & bits) != 0;
}

// Returns whether it is closed to others now.
bool close_to_others(const std::filesystem::path& path) {
  using std::filesystem::perms;
  std::error_code ignored;
  if (!has_any(path, kForOthers)) return true;
  permissions(path, perms::group_all | perms::others_all, std::filesystem::perm_options::remove, ignored);
  return !has_any(path, kForOthers);
}

// Whoever can write to the folder can put in credentials that they know. One with other files is not Kerata's to close.
void guard_folder(const std::filesystem::path& folder) {
  std::error_code ignored;
  const auto is_ours = [](const std::filesystem::path& file) {
    return file.filename() == kWorkerFile || file.filename() == kClientFile;
  };
  if (has_any(folder, S_ISVTX)) return;  // As /tmp, where none can replace another's file.
  if (std::ranges::all_of(std::filesystem::directory_iterator(folder, ignored), is_ours)) close_to_others(folder);
  if (has_any(folder, S_IWGRP | S_IWOTH)) {
    reject("other users can write to {}; name a folder for the credentials alone", folder.string());
  }
}

void guard_file(const std::filesystem::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return;
  if (status.st_uid != geteuid() && status.st_uid != 0) {
    reject("{} belongs to another user; name a folder of your own", file.string());
  }
  if ((status.st_mode & kForOthers) == 0) return;
  if (!close_to_others(file)) {
    reject("other users can reach {}, and its mode cannot be changed; name another folder", file.string());
  }
  warn("{} was open to other users, and has been closed. If one may have read it, delete {} to make new credentials",
       file.string(), kWorkerFile);
}

}  // namespace

bool Credentials::accepts(std::string_view given) const {
  const std::size_t start = kBearer.size();
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  return given.size() == start + token.size() &&
         std::ranges::equal(given.substr(0, start), kBearer, {}, lower, lower) &&
         CRYPTO_memcmp(given.data() + start, token.data(), token.size()) == 0;
}

std::string Credentials::authorization() const { return std::string(kBearer) + token; }

Credentials read_credentials(const std::filesystem::path& file) {
  std::string text = read_file(file);
  std::erase(text, '\r');
  const std::size_t header = text.find(kCredentialsHeader);
  const std::size_t start = header + kCredentialsHeader.size();
  const std::string certificate = pem_block(text, "CERTIFICATE");
  if (header == std::string::npos || certificate.empty() ||
      text.find_first_not_of("0123456789abcdef", start) != start + 2 * kTokenBytes) {
    reject("{} is damaged, or is not a file that `kerata serve` writes", file.string());
  }
  // A copy often loses its mode.
  if (std::filesystem::is_regular_file(file) && has_any(file, kForOthers)) {
    warn("{} is a secret, and {}", file.string(),
         close_to_others(file) ? "has been closed to other users" : "cannot be closed to other users");
  }
  return {text.substr(start, 2 * kTokenBytes), certificate, pem_block(text, "PRIVATE KEY")};
}

std::filesystem::path own_credentials_folder() {
  const auto variable = [](const char* name) { return std::filesystem::path(environment_variable(name)); };
  if (const auto state = variable("XDG_STATE_HOME"); state.is_absolute()) return state / "kerata/worker";
  if (const auto home = variable("HOME"); home.is_absolute()) return home / ".local/state/kerata/worker";
  return {};
}

Credentials open_worker_credentials(const std::filesystem::path& folder) {
  const std::filesystem::path own = folder / kWorkerFile, clients = folder / kClientFile;
  std::error_code ignored;  // Writing and reading say what is wrong.
  if (std::filesystem::create_directories(folder, ignored)) chmod(folder.c_str(), S_IRWXU);
  // Workers that start together must not each make their own.
  const int lock = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const absl::Cleanup unlock = [&] { close(lock); };
  flock(lock, LOCK_EX);

  guard_folder(folder);
  for (const std::filesystem::path& file : {own, clients}) guard_file(file);
  const bool is_new = !std::filesystem::exists(own, ignored);
  if (is_new) write_credentials(own, make_credentials());
  Credentials credentials = read_credentials(own);
  if (credentials.key.empty()) reject("{} holds no private key; delete it to make new credentials", own.string());
  if (is_new || !std::filesystem::exists(clients, ignored)) {
    write_credentials(clients, {credentials.token, credentials.certificate, ""});
  }
  return credentials;
}

}  // namespace kerata::backends::remote
