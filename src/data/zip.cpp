#include "data/zip.h"

#include <zip.h>

#include <algorithm>

#include "core/format.h"
#include "core/memory.h"
#include "data/zip_sink.h"

namespace kerata::data {
namespace {

class ZipError {
 public:
  ZipError() { zip_error_init(&error_); }
  ZipError(const ZipError&) = delete;
  ZipError& operator=(const ZipError&) = delete;
  ~ZipError() { zip_error_fini(&error_); }

  zip_error_t* get() { return &error_; }

 private:
  zip_error_t error_{};
};

// Takes over `source`, which is null if making it failed with `error`.
ZipHandle open_archive(zip_source_t* source, int flags, ZipError& error) {
  zip_t* archive = source != nullptr ? zip_open_from_source(source, flags, error.get()) : nullptr;
  if (archive != nullptr) return {archive, zip_discard};
  zip_source_free(source);
  if (zip_error_code_zip(error.get()) == ZIP_ER_NOZIP) reject("it is no zip archive, or it is cut off");
  reject("the zip archive is cut off, damaged or unreadable ({})", zip_error_strerror(error.get()));
}

ZipHandle open_archive(const std::filesystem::path& path) {
  nonempty_file_size(path);
  ZipError error;
  return open_archive(zip_source_file_create(path.c_str(), 0, ZIP_LENGTH_TO_END, error.get()), ZIP_RDONLY, error);
}

ZipHandle open_archive(std::span<const std::byte> bytes) {
  ZipError error;
  return open_archive(zip_source_buffer_create(bytes.data(), bytes.size(), 0, error.get()), ZIP_RDONLY, error);
}

class ZipEntrySource final : public ByteSource {
 public:
  ZipEntrySource(zip_file_t* file, std::uint64_t size) : file_(file, zip_fclose), size_(size) {}

  std::size_t read_some(std::span<std::byte> out) override {
    std::size_t done = 0;
    while (done < out.size()) {
      const zip_int64_t count = zip_fread(file_.get(), out.data() + done, out.size() - done);
      if (count < 0) reject("it is damaged ({})", zip_file_strerror(file_.get()));
      if (count == 0) break;
      done += count;
    }
    return done;
  }

  std::uint64_t max_size() const override { return size_; }

 private:
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file_;
  std::uint64_t size_;
};

}  // namespace

ZipReader::ZipReader(const std::filesystem::path& path) : archive_(open_archive(path)) {}

ZipReader::ZipReader(std::span<const std::byte> archive) : archive_(open_archive(archive)) {}

std::vector<std::string> ZipReader::names() const {
  std::vector<std::string> names;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive_.get(), 0); ++i) {
    if (const char* name = zip_get_name(archive_.get(), i, 0)) names.emplace_back(name);
  }
  return names;
}

bool ZipReader::contains(const std::string& name) const {
  return zip_name_locate(archive_.get(), name.c_str(), 0) >= 0;
}

std::uint64_t ZipReader::size(const std::string& name) const {
  zip_stat_t status;
  if (zip_stat(archive_.get(), name.c_str(), 0, &status) != 0) reject("the archive has no entry {}", name);
  return status.size;
}

std::unique_ptr<ByteSource> ZipReader::open(const std::string& name) const {
  const std::uint64_t declared = size(name);
  zip_file_t* file = zip_fopen(archive_.get(), name.c_str(), 0);
  if (file == nullptr) reject("it cannot be unpacked ({})", zip_strerror(archive_.get()));
  return std::make_unique<ZipEntrySource>(file, declared);
}

std::string ZipReader::read(const std::string& name) const {
  const std::uint64_t declared = size(name);
  require_memory(declared, name);
  return with_context(name, [&] {
    const auto entry = open(name);
    std::string contents;
    contents.reserve(declared);
    // A piece at a time, so that a false size touches no memory.
    while (contents.size() < declared) {
      contents += entry->read_string(std::min<std::uint64_t>(declared - contents.size(), 1 << 20), "its data");
    }
    entry->expect_end();
    return contents;
  });
}

ZipWriter::ZipWriter(const std::filesystem::path& path) : path_(path), file_(path), archive_(nullptr, zip_discard) {
  ZipError error;
  archive_ = open_archive(zip_sink(file_.descriptor(), error.get()), ZIP_CREATE | ZIP_TRUNCATE, error);
  zip_set_archive_flag(archive_.get(), ZIP_AFL_CREATE_OR_KEEP_FILE_FOR_EMPTY_ARCHIVE, 1);
}

void ZipWriter::add(const std::string& name, std::string contents) {
  const std::string& kept = contents_.emplace_back(std::move(contents));
  add_source(name, zip_source_buffer(archive_.get(), kept.data(), kept.size(), 0));
}

void ZipWriter::add_file(const std::string& name, const std::filesystem::path& file) {
  add_source(name, zip_source_file(archive_.get(), file.c_str(), 0, ZIP_LENGTH_TO_END));
}

void ZipWriter::add_source(const std::string& name, zip_source_t* source) {
  const zip_int64_t index = source != nullptr ? zip_file_add(archive_.get(), name.c_str(), source, 0) : -1;
  if (index < 0) {
    zip_source_free(source);
    fail();
  }
  constexpr zip_uint16_t kFirstOfJanuary1980 = (1 << 5) | 1;
  if (zip_set_file_compression(archive_.get(), index, ZIP_CM_STORE, 0) != 0 ||
      zip_file_set_dostime(archive_.get(), index, 0, kFirstOfJanuary1980, 0) != 0) {
    fail();
  }
}

void ZipWriter::commit() {
  zip_t* archive = archive_.release();  // A close that succeeds frees it.
  if (zip_close(archive) != 0) {
    archive_.reset(archive);
    fail();
  }
  file_.commit();
}

void ZipWriter::fail() const {
  throw Error(fmt::format("cannot write {}: {}", path_.string(), zip_strerror(archive_.get())));
}

}  // namespace kerata::data
