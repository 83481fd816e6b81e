#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace kerata::backends::remote {

// A client trusts one certificate, whatever host shows it, so every worker's has this name.
inline constexpr const char* kCertificateName = "kerata-worker";
inline constexpr std::size_t kTokenBytes = 32;
inline constexpr const char* kWorkerFile = "worker.pem";
inline constexpr const char* kClientFile = "client.pem";

// The worker proves itself with the key, and a client with the token.
struct Credentials {
  std::string token;        // Hexadecimal.
  std::string certificate;  // PEM.
  std::string key;          // PEM. Only the worker has it.

  // Takes the same time however much of the token is right.
  bool accepts(std::string_view authorization) const;
  std::string authorization() const;
};

// A random token, and a new key with its self-signed certificate.
Credentials make_credentials();

// Closes the file to other users, where it can.
Credentials read_credentials(const std::filesystem::path& file);

// Where a worker keeps its credentials by default, and so where this user's clients find them. Empty without a home.
std::filesystem::path own_credentials_folder();

// Reads kWorkerFile in `folder`, after making it if it is not there. Beside it lies kClientFile, which lacks the key.
// Both are closed to other users, or else refused.
Credentials open_worker_credentials(const std::filesystem::path& folder);

}  // namespace kerata::backends::remote
