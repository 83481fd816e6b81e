#include "formats/callbacks/event_file.h"

#include <bit>
#include <chrono>
#include <random>

#include "core/format.h"
#include "data/tfrecord/records.h"
#include "formats/callbacks/log_file.h"

namespace kerata::formats {
namespace {

template <std::unsigned_integral Word>
std::string little_endian_bytes(Word word) {
  std::string bytes;
  for (std::size_t i = 0; i < sizeof word; ++i) bytes += static_cast<char>(word >> (8 * i));
  return bytes;
}

// Three small messages with seven fields between them are not worth a dependency on protobuf.
namespace proto {

enum WireType { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

std::string varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

std::string key(int number, WireType type) { return varint(number << 3 | type); }

std::string field(int number, std::int64_t value) { return key(number, kVarint) + varint(value); }
std::string field(int number, const std::string& bytes) { return key(number, kBytes) + varint(bytes.size()) + bytes; }
std::string field(int number, float value) {
  return key(number, kFixed32) + little_endian_bytes(std::bit_cast<std::uint32_t>(value));
}
std::string field(int number, double value) {
  return key(number, kFixed64) + little_endian_bytes(std::bit_cast<std::uint64_t>(value));
}

}  // namespace proto

// The fields' numbers in TensorFlow's event.proto and summary.proto.
constexpr int kEventWallTime = 1, kEventStep = 2, kEventFileVersion = 3, kEventSummary = 5;
constexpr int kSummaryValue = 1, kValueTag = 1, kValueSimpleValue = 2;

std::string record_checksum(std::string_view bytes) { return little_endian_bytes(data::masked_crc32c(bytes)); }

double unix_seconds() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

void append_event(const std::filesystem::path& file, const std::string& fields) {
  const std::string event = proto::field(kEventWallTime, unix_seconds()) + fields;
  const std::string length = little_endian_bytes<std::uint64_t>(event.size());
  append_to_file(file, length + record_checksum(length) + event + record_checksum(event));
}

}  // namespace

std::filesystem::path start_event_file(const std::filesystem::path& folder) {
  // TensorBoard reads a folder's files in the order of their names.
  std::filesystem::path file =
      folder / fmt::format("events.out.tfevents.{:.6f}.{:08x}", unix_seconds(), std::random_device{}());
  make_folders_for(file);
  append_event(file, proto::field(kEventFileVersion, std::string("brain.Event:2")));
  return file;
}

void append_scalars(const std::filesystem::path& file, std::int64_t step, const Logs& scalars) {
  std::string summary;
  for (const auto& [tag, value] : scalars) {
    summary += proto::field(kSummaryValue,
                            proto::field(kValueTag, tag) + proto::field(kValueSimpleValue, static_cast<float>(value)));
  }
  append_event(file, proto::field(kEventStep, step) + proto::field(kEventSummary, summary));
}

}  // namespace kerata::formats
