#include "backends/remote/protocol/credentials.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "core/environment.h"
#include "core/file.h"
#include "core/format.h"

namespace kerata::backends::remote {
namespace {

constexpr std::string_view kCredentialsHeader = "kerata-credentials 1\ntoken ";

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

}  // namespace

bool Credentials::accepts(std::string_view given) const {
  const std::string wanted = authorization();
  return given.size() == wanted.size() && CRYPTO_memcmp(given.data(), wanted.data(), wanted.size()) == 0;
}

Credentials read_credentials(const std::filesystem::path& file) {
  const std::string text = read_file(file);
  const std::size_t start = kCredentialsHeader.size();
  const std::string certificate = pem_block(text, "CERTIFICATE");
  if (!text.starts_with(kCredentialsHeader) || certificate.empty() ||
      text.find_first_not_of("0123456789abcdef", start) != start + 2 * kTokenBytes) {
    reject("{} is damaged, or is not a file that `kerata serve` writes", file.string());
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
