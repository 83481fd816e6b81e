#include "formats/checkpoints/checkpoint_file.h"

#include <crc32c/crc32c.h>

#include <array>
#include <bit>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "core/file.h"
#include "core/format.h"
#include "core/stored_arrays.h"
#include "kerata/fields.h"

namespace kerata::formats {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::array kCheckpointMagic{'K', 'E', 'R', 'A', 'T', 'A', 'C', 'K'};
constexpr std::size_t kSectionChunk = 1 << 20;  // Still in the cache when it is used for the second time.

// Every version starts with this, so that a newer file can be told from a damaged one.
struct CheckpointPreamble {
  std::array<char, 8> magic = kCheckpointMagic;
  std::int64_t version = train::kCheckpointVersion;
  std::uint64_t json_bytes = 0;
};

std::uint32_t extend_checksum(std::uint32_t checksum, std::span<const std::byte> bytes) {
  return crc32c::Extend(checksum, reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
}

// Each section is followed by the checksum of all the sections so far.
class SectionWriter {
 public:
  explicit SectionWriter(const std::filesystem::path& path) : out_(path, std::ios::binary) {}

  bool write(std::span<const std::byte> section) {
    for (std::size_t done = 0; done < section.size() && out_; done += kSectionChunk) {
      const auto chunk = section.subspan(done, std::min(kSectionChunk, section.size() - done));
      checksum_ = extend_checksum(checksum_, chunk);
      out_.write(reinterpret_cast<const char*>(chunk.data()), std::ssize(chunk));
    }
    return !out_.write(reinterpret_cast<const char*>(&checksum_), sizeof checksum_).flush().fail();
  }

 private:
  std::ofstream out_;
  std::uint32_t checksum_ = 0;
};

class SectionReader {
 public:
  explicit SectionReader(const std::filesystem::path& path) : in_(path, std::ios::binary) {
    std::error_code error(in_ ? 0 : errno, std::generic_category());
    if (!error) left_ = std::filesystem::file_size(path, error);
    if (error) reject("cannot read it: {}", error.message());
  }

  // Comes before the memory for a section is taken.
  void expect(std::uint64_t bytes) const {
    if (bytes > left_ || left_ - bytes < sizeof checksum_) throw DamagedCheckpoint("it is cut short");
  }

  void read(std::span<std::byte> section) {
    expect(section.size());
    for (std::size_t done = 0; done < section.size(); done += kSectionChunk) {
      const auto chunk = section.subspan(done, std::min(kSectionChunk, section.size() - done));
      in_.read(reinterpret_cast<char*>(chunk.data()), std::ssize(chunk));
      checksum_ = extend_checksum(checksum_, chunk);
    }
    std::uint32_t stored = 0;
    in_.read(reinterpret_cast<char*>(&stored), sizeof stored);
    if (!in_ || stored != checksum_) throw DamagedCheckpoint("a checksum does not match");
    left_ -= section.size() + sizeof stored;
  }

  struct Mark {
    std::streampos place;
    std::uint64_t left;
    std::uint32_t checksum;
  };
  Mark mark() { return {in_.tellg(), left_, checksum_}; }

  Array read_array(const Mark& from, const Shape& shape, DType dtype) {
    in_.seekg(from.place);
    left_ = from.left;
    checksum_ = from.checksum;
    expect(shape.elements() * size_of(dtype));
    Array array = Array::uninitialized(shape, dtype);
    read(array.mutable_bytes());
    check_elements(array);
    return array;
  }

 private:
  std::ifstream in_;
  std::uint64_t left_ = 0;
  std::uint32_t checksum_ = 0;
};

// What comes before the arrays.
struct CheckpointContents {
  Config json;
  std::int64_t version;
};

CheckpointContents read_contents(SectionReader& reader) {
  CheckpointPreamble preamble;
  reader.read(std::as_writable_bytes(std::span(&preamble, 1)));
  if (preamble.magic != kCheckpointMagic) throw DamagedCheckpoint("it does not start as a checkpoint does");
  if (preamble.version < 1 || preamble.version > train::kCheckpointVersion) {
    reject("its format has version {}, but this Kerata reads 1 to {}; use the Kerata that wrote it", preamble.version,
           train::kCheckpointVersion);
  }
  reader.expect(preamble.json_bytes);
  std::string json(preamble.json_bytes, '\0');
  reader.read(std::as_writable_bytes(std::span(json)));
  return {Config::parse(json), preamble.version};
}

}  // namespace

void write_checkpoint(const std::filesystem::path& path, const train::Checkpoint& checkpoint) {
  Config::List arrays;
  for (const train::SavedArray& array : checkpoint.arrays) {
    arrays.emplace_back(
        Config::Object{{"dtype", std::string(to_string(array.dtype))}, {"shape", to_config(array.shape.sizes())}});
  }
  const std::string json = Config(Config::Object{{"run", checkpoint.values}, {"arrays", arrays}}).dump();
  const CheckpointPreamble preamble{.version = checkpoint.version, .json_bytes = json.size()};

  AtomicFile file(path);
  SectionWriter writer(file.temporary());
  const auto write = [&](std::span<const std::byte> section) {
    if (writer.write(section)) return;
    throw Error(fmt::format("cannot write {}: {}", path.string(), std::generic_category().message(errno)));
  };
  write(std::as_bytes(std::span(&preamble, 1)));
  write(std::as_bytes(std::span(json)));
  for (const train::SavedArray& array : checkpoint.arrays) write(array.fetch().bytes());
  file.commit();
}

train::Checkpoint read_checkpoint(const std::filesystem::path& path) {
  const auto reader = std::make_shared<SectionReader>(path);
  const auto [contents, version] = read_contents(*reader);
  train::Checkpoint checkpoint{contents.at("run"), {}, version};
  for (const Config& entry : contents.at("arrays").as_list()) {
    std::vector<std::int64_t> sizes;
    from_config(entry.at("shape"), sizes);
    const Shape shape(sizes);
    const DType dtype = dtype_named(entry.at("dtype").as_string());
    checkpoint.arrays.push_back(
        {dtype, shape, [=, mark = reader->mark()] { return reader->read_array(mark, shape, dtype); }});
    checkpoint.arrays.back().fetch();  // Damage shows now, while an earlier checkpoint can still be taken.
  }
  return checkpoint;
}

train::Checkpoint read_checkpoint_values(const std::filesystem::path& path) {
  SectionReader reader(path);
  const auto [contents, version] = read_contents(reader);
  return {contents.at("run"), {}, version};
}

bool starts_like_checkpoint(const std::filesystem::path& path) {
  std::array<char, 8> magic{};
  std::ifstream(path, std::ios::binary).read(magic.data(), magic.size());
  return magic == kCheckpointMagic;
}

}  // namespace kerata::formats
