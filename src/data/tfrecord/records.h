#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "data/byte_source.h"

namespace kerata::data {

// Both count from 0, in the unpacked data.
struct RecordPlace {
  std::int64_t number = 0;
  std::uint64_t offset = 0;

  // Such as "record 3, at byte 120".
  std::string describe() const;
};

// A TFRecord file's framing: each record is a length, its checksum, the data and its checksum.
class RecordReader {
 public:
  explicit RecordReader(std::unique_ptr<ByteSource> source) : source_(std::move(source)) {}

  // The next record, verified. It is valid until the next call. Errors do not give the place.
  std::optional<std::string_view> next();
  // That of the record last asked for.
  RecordPlace place() const { return {number_, offset_}; }

 private:
  // Returns whether `count` unread bytes are there.
  bool have(std::size_t count);

  std::unique_ptr<ByteSource> source_;
  std::string buffer_;
  std::string_view unread_;
  std::int64_t number_ = -1;
  std::uint64_t offset_ = 0;
  std::uint64_t next_offset_ = 0;
};

// The checksum as the format stores it.
std::uint32_t masked_crc32c(std::string_view bytes);

// The file's records, whether or not it is gzipped. It may be empty, as TensorFlow leaves a shard with no records.
RecordReader open_records(const std::filesystem::path& path);

}  // namespace kerata::data
