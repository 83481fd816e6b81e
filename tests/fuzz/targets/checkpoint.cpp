#include <crc32c/crc32c.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "formats/checkpoints/checkpoint_file.h"
#include "fuzz/fuzz.h"

namespace {

// A fuzzer cannot guess checksums, so it would never get past the first one without this.
std::string with_right_checksums(std::string_view input) {
  std::string file(input);
  std::size_t end = 0;
  std::uint32_t checksum = 0;
  const auto seal = [&](std::uint64_t size) {
    if (size > file.size() || end + size + 4 > file.size()) return false;
    checksum = crc32c::Extend(checksum, reinterpret_cast<const std::uint8_t*>(&file[end]), size);
    std::memcpy(&file[end + size], &checksum, 4);
    end += size + 4;
    return true;
  };
  std::uint64_t json_bytes = 0;
  if (!seal(24)) return file;
  std::memcpy(&json_bytes, &file[16], 8);
  if (!seal(json_bytes)) return file;
  try {
    const kerata::Config contents = kerata::Config::parse(file.substr(28, json_bytes));
    for (const kerata::Config& entry : contents.at("arrays").as_list()) {
      const std::string& dtype = entry.at("dtype").as_string();
      std::uint64_t bytes = dtype == "bool" || dtype == "uint8" ? 1 : 4;
      for (const kerata::Config& size : entry.at("shape").as_list()) bytes *= size.as_integer();
      if (!seal(bytes)) break;
    }
  } catch (const kerata::InputError&) {
    return file;  // The reader must refuse it too.
  }
  return file;
}

kerata::train::Checkpoint read_as_file(std::string_view bytes) {
  static const int file = fileno(std::tmpfile());
  kerata::test::require(ftruncate(file, 0) == 0 && pwrite(file, bytes.data(), bytes.size(), 0) == std::ssize(bytes));
  return kerata::formats::read_checkpoint("/proc/self/fd/" + std::to_string(file));
}

}  // namespace

void fuzz(std::string_view input) {
  const std::string sealed = with_right_checksums(input);
  for (const kerata::train::SavedArray& saved : read_as_file(sealed).arrays) {
    const kerata::Array array = saved.fetch();
    const std::string_view bytes(reinterpret_cast<const char*>(array.bytes().data()), array.bytes().size());
    kerata::test::require(sealed.find(bytes) != std::string::npos);
    array.to_vector();  // Each element must be a value of its type.
  }
  read_as_file(input);
  kerata::test::require(input == sealed);
}
