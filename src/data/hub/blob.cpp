#include "data/hub/blob.h"
#include <fcntl.h>
#include <openssl/evp.h>
#include <sys/file.h>
#include <unistd.h>
#include <array>
#include <cstdio>
#include <fstream>
#include <utility>
#include "core/format.h"

namespace kerata::data {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kSha1Digits = 40, kSha256Digits = 64;

// A large file is named by its SHA-256, and a small one by the SHA-1 that git gives it.
bool has_its_hash(const fs::path& file, const std::string& hash) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> digest(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  EVP_DigestInit(digest.get(), hash.size() == kSha256Digits ? EVP_sha256() : EVP_sha1());
  const std::string heading = fmt::format("blob {}", fs::file_size(file));
  if (hash.size() == kSha1Digits) EVP_DigestUpdate(digest.get(), heading.c_str(), heading.size() + 1);
  std::vector<char> piece(1 << 20);
  for (std::ifstream in(file, std::ios::binary); in.read(piece.data(), std::ssize(piece)).gcount() > 0;)
    EVP_DigestUpdate(digest.get(), piece.data(), in.gcount());
  std::array<unsigned char, EVP_MAX_MD_SIZE> bytes{};
  EVP_DigestFinal(digest.get(), bytes.data(), nullptr);
  std::string found;
  for (const unsigned char byte : bytes) found += fmt::format("{:02x}", byte);
  return found.starts_with(hash);
}

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

std::unique_ptr<std::FILE, CloseFile> open_to_append(const fs::path& path) {
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  std::unique_ptr<std::FILE, CloseFile> file(std::fopen(path.c_str(), "abe"));
  if (!file) reject("cannot write {}: {}", path.string(), std::generic_category().message(errno));
  return file;
}

// Adds what comes to the file, until it is whole or the connection breaks.
void append_rest(HttpRequest request, const fs::path& partial, std::int64_t size) {
  const auto file = open_to_append(partial);
  std::int64_t held = request.first_byte = static_cast<std::int64_t>(fs::file_size(partial));
  const auto expect_written = [&](bool is_written) {
    if (!is_written)
      throw Error(fmt::format("cannot write {}: {}", partial.string(), std::generic_category().message(errno)));
  };
  request.take = [&](std::string_view piece) {
    held += std::ssize(piece);
    if (held > size) reject("the server sent more than the {} bytes that it announced", size);
    expect_written(std::fwrite(piece.data(), 1, piece.size(), file.get()) == piece.size());
  };
  if (held < size) send(request);
  expect_written(std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0);
}

}  // namespace

bool is_hash(std::string_view text) { return !text.empty() && text.find_first_not_of("0123456789abcdef") == text.npos; }

void download_blob(HttpRequest request, const fs::path& blob, std::int64_t size, const fs::path& lock) {
  constexpr int kTries = 4;
  const auto locked = open_to_append(lock);
  flock(fileno(locked.get()), LOCK_EX);
  if (fs::exists(blob)) return;
  const fs::path partial = blob.string() + ".incomplete";
  request.progress = datasets::progress_bar();
  for (int tries = 1;; ++tries) {
    try {
      append_rest(request, partial, size);
      break;
    } catch (const InputError& error) {
      if (tries == kTries) throw;
      if (std::string_view(error.what()).find("byte ranges") != std::string_view::npos) fs::remove(partial);
    }
  }
  const std::string hash = blob.filename();
  const bool can_be_checked = hash.size() == kSha1Digits || hash.size() == kSha256Digits;
  if (std::cmp_not_equal(fs::file_size(partial), size) || (can_be_checked && !has_its_hash(partial, hash))) {
    fs::remove(partial);
    reject("what came does not have the size and the checksum that the hub gave; try again");
  }
  fs::rename(partial, blob);
}

}  // namespace kerata::data
