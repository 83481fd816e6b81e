#include "data/download.h"

#include <openssl/sha.h>

#include <array>

#include "core/file.h"
#include "core/format.h"
#include "data/http.h"

namespace kerata::data {
namespace {

constexpr std::size_t kMaxDownload = std::size_t{1} << 30;

}  // namespace

std::string sha256(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  std::string text;
  for (const unsigned char byte : digest) text += fmt::format("{:02x}", byte);
  return text;
}

void download(const std::string& url, std::string_view checksum, const std::filesystem::path& destination,
              const datasets::Progress& progress) {
  with_context("cannot download " + url, [&] {
    std::error_code error;
    std::filesystem::create_directories(destination.parent_path(), error);
    if (error) reject("cannot make the folder {}: {}", destination.parent_path().string(), error.message());
    std::string body;
    const auto append = [&](std::string_view piece) {
      if (body.size() + piece.size() > kMaxDownload) reject("the server sent more than {}", format_bytes(kMaxDownload));
      body += piece;
    };
    send({.url = url, .take = append, .name = destination.filename(), .progress = progress});
    if (const std::string found = sha256(body); found != checksum) {
      reject("its SHA-256 checksum is {}, but should be {}", found, checksum);
    }
    write_file(destination, body);
  });
}

}  // namespace kerata::data
