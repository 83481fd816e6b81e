#include "formats/archive.h"

#include <cerrno>
#include <fstream>
#include <system_error>
#include <vector>

#include <algorithm>
#include "core/file.h"
#include "core/format.h"
#include "core/scratch_file.h"
#include "formats/file_limits.h"

namespace kerata::formats {
namespace {

[[noreturn]] void fail_to_unpack(std::uint64_t bytes, const std::error_code& cause) {
  throw Error(fmt::format("cannot unpack {} of weights in {}: {}; set TMPDIR to a folder with room for them",
                          format_bytes(bytes), scratch_folder().string(), cause.message()));
}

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
  if (!out) throw std::system_error(errno, std::generic_category());
  source.expect_end();
}

}  // namespace

void check_json_size(std::uint64_t bytes) {
  if (bytes > kMaxJsonBytes) {
    reject("its {} are past the limit of {} MiB for JSON", format_bytes(bytes), kMaxJsonBytes >> 20);
  }
}

Archive::Archive(const std::filesystem::path& path) : path_(path) {
  if (std::error_code ignored; !std::filesystem::is_directory(path, ignored)) zip_.emplace(path);
}

bool Archive::has(const std::string& entry) const {
  std::error_code ignored;
  return zip_ ? std::ranges::count(zip_->names(), entry) > 0 : std::filesystem::exists(path_ / entry, ignored);
}

std::uint64_t Archive::size(const std::string& entry) const {
  return zip_ ? zip_->size(entry) : with_context(entry, [&] { return data::nonempty_file_size(path_ / entry); });
}

std::string Archive::read(const std::string& entry) const {
  const std::uint64_t bytes = size(entry);
  with_context(entry, [&] { check_json_size(bytes); });
  return zip_ ? zip_->read(entry) : read_file(path_ / entry);
}

std::optional<std::string> Archive::text(const std::string& entry) const {
  return has(entry) ? std::optional(read(entry)) : std::nullopt;
}

Config Archive::json(const std::string& entry) const {
  const std::string text = read(entry);
  return with_context(entry, [&] { return Config::parse(text); });
}

Hdf5Reader Archive::weights(std::int64_t parameters) const {
  if (!has(kWeightsEntry) && has("model.weights.npz")) {
    reject(
        "its weights are in model.weights.npz, which holds pickled Python objects; load it in the Keras that saved it, "
        "and save it again in the default format");
  }
  const std::uint64_t size = this->size(kWeightsEntry);
  return with_context(kWeightsEntry, [&] {
    if (size > max_weights_bytes(parameters)) {
      reject("its {} are past the limit of {} for a model of {} parameters", format_bytes(size),
             format_bytes(max_weights_bytes(parameters)), parameters);
    }
    if (!zip_) return Hdf5Reader(path_ / kWeightsEntry);
    try {
      const ScratchFile scratch(scratch_folder());
      unpack(*zip_->open(kWeightsEntry), scratch.path());
      return Hdf5Reader(scratch.path());
    } catch (const std::system_error& error) {
      fail_to_unpack(size, error.code());
    }
  });
}

}  // namespace kerata::formats
