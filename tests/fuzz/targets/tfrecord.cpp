#include <cstring>

#include "data/tfrecord/records.h"
#include "fuzz/fuzz.h"

namespace {

// A fuzzer cannot guess checksums, so it would never get past the first one without this.
std::string with_right_checksums(std::string_view input) {
  std::string file(input);
  const auto seal = [&](std::size_t first, std::uint64_t size) {
    if (size > file.size() || first + size + 4 > file.size()) return false;
    const std::uint32_t checksum = kerata::data::masked_crc32c({&file[first], size});
    std::memcpy(&file[first + size], &checksum, 4);
    return true;
  };
  for (std::uint64_t first = 0, size = 0; seal(first, 8); first += size + 16) {
    std::memcpy(&size, &file[first], 8);
    if (!seal(first + 12, size)) break;
  }
  return file;
}

void read_all_records(std::string_view file) {
  kerata::data::RecordReader records(std::make_unique<kerata::test::MemorySource>(file));
  std::size_t offset = 0;
  while (const auto record = records.next()) {
    kerata::test::require(*record == file.substr(offset + 12, record->size()));
    offset += record->size() + 16;
  }
  kerata::test::require(offset == file.size());
}

}  // namespace

void fuzz(std::string_view input) {
  const std::string sealed = with_right_checksums(input);
  read_all_records(sealed);
  read_all_records(input);
  kerata::test::require(input == sealed);
}
