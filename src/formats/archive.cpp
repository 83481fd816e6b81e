#include "formats/archive.h"

#include <fstream>
#include <vector>

#include "core/environment.h"
#include "core/file.h"
#include "core/format.h"
#include "formats/file_limits.h"

namespace kerata::formats {
namespace {

std::filesystem::path scratch_folder() { return environment_variable("TMPDIR", "/tmp"); }

void unpack(data::ByteSource& source, const std::filesystem::path& destination) {
  std::ofstream out(destination, std::ios::binary);
  std::vector<std::byte> piece(std::size_t{1} << 20);
  for (std::uint64_t left = source.max_size(); left > 0 && out;) {
    const std::span<std::byte> part = std::span(piece).first(std::min<std::uint64_t>(left, piece.size()));
    source.read_exactly(part, "its data");
    out.write(reinterpret_cast<const char*>(part.data()), std::ssize(part));
    left -= part.size();
  }
  out.close();
  if (!out) {
    throw Error(fmt::format("cannot unpack {} of weights in {}; set TMPDIR to a folder with more room",
                            format_bytes(source.max_size()), destination.parent_path().string()));
  }
  source.expect_end();
}

}  // namespace

void check_json_size(std::uint64_t bytes) {
  if (bytes > kMaxJsonBytes) {
    reject("its {} are past the limit of {} MiB for JSON", format_bytes(bytes), kMaxJsonBytes >> 20);
  }
}

Config Archive::json(const std::string& entry) const {
  const std::uint64_t size = zip_.size(entry);
  with_context(entry, [&] { check_json_size(size); });
  const std::string text = zip_.read(entry);
  return with_context(entry, [&] { return Config::parse(text); });
}

Hdf5Reader Archive::weights(std::int64_t parameters) const {
  const std::uint64_t size = zip_.size(kWeightsEntry);
  return with_context(kWeightsEntry, [&] {
    if (size > max_weights_bytes(parameters)) {
      reject("its {} are past the limit of {} for a model of {} parameters", format_bytes(size),
             format_bytes(max_weights_bytes(parameters)), parameters);
    }
    // Never committed, so it loses its name on return, while the reader keeps it open.
    const AtomicFile scratch(scratch_folder() / kWeightsEntry);
    std::filesystem::permissions(scratch.temporary(),
                                 std::filesystem::perms::owner_read | std::filesystem::perms::owner_write);
    unpack(*zip_.open(kWeightsEntry), scratch.temporary());
    return Hdf5Reader(scratch.temporary());
  });
}

}  // namespace kerata::formats
