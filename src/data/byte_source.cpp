#include "data/byte_source.h"

#include <zlib.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "core/format.h"

namespace kerata::data {
namespace {

class FileSource final : public ByteSource {
 public:
  explicit FileSource(const std::filesystem::path& path)
      : size_(nonempty_file_size(path)), file_(gzopen(path.c_str(), "rbe"), gzclose) {
    if (!file_) reject("{}", std::generic_category().message(errno));
    gzbuffer(file_.get(), 1 << 17);
  }

  std::size_t read_some(std::span<std::byte> out) override {
    const std::size_t count = gzfread(out.data(), 1, out.size(), file_.get());
    int code = Z_OK;
    gzerror(file_.get(), &code);
    if (code == Z_ERRNO) reject("{}", std::generic_category().message(errno));
    if (code == Z_BUF_ERROR) reject("it is cut off: the gzip stream stops before its end");
    if (code != Z_OK) reject("its gzip data is damaged");
    return count;
  }

  std::uint64_t max_size() const override {
    constexpr std::uint64_t kBestDeflateRatio = 1032;
    return gzdirect(file_.get()) != 0 ? size_ : size_ * kBestDeflateRatio;
  }

 private:
  std::uint64_t size_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
};

class PlainFileSource final : public ByteSource {
 public:
  explicit PlainFileSource(const std::filesystem::path& path)
      : size_(checked_file_size(path)), file_(std::fopen(path.c_str(), "rbe"), std::fclose) {
    if (!file_) reject("{}", std::generic_category().message(errno));
  }

  std::size_t read_some(std::span<std::byte> out) override {
    const std::size_t count = std::fread(out.data(), 1, out.size(), file_.get());
    if (std::ferror(file_.get()) != 0) reject("{}", std::generic_category().message(errno));
    return count;
  }

  std::uint64_t max_size() const override { return size_; }

 private:
  std::uint64_t size_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

}  // namespace

void ByteSource::read_exactly(std::span<std::byte> out, std::string_view part) {
  if (read_some(out) < out.size()) reject("it is cut off in {}", part);
}

std::string ByteSource::read_string(std::size_t size, std::string_view part) {
  std::string text(size, '\0');
  read_exactly(std::as_writable_bytes(std::span(text)), part);
  return text;
}

void ByteSource::expect_end() {
  if (std::byte extra{}; read_some({&extra, 1}) > 0) reject("it holds more data than its header declares");
}

std::uint64_t checked_file_size(const std::filesystem::path& path) {
  std::error_code error;
  const std::uint64_t size = std::filesystem::file_size(path, error);
  if (error) reject("{}", error.message());
  return size;
}

std::uint64_t nonempty_file_size(const std::filesystem::path& path) {
  const std::uint64_t size = checked_file_size(path);
  if (size == 0) reject("the file is empty");
  return size;
}

std::unique_ptr<ByteSource> open_file(const std::filesystem::path& path) { return std::make_unique<FileSource>(path); }

std::unique_ptr<ByteSource> open_plain_file(const std::filesystem::path& path) {
  return std::make_unique<PlainFileSource>(path);
}

}  // namespace kerata::data
