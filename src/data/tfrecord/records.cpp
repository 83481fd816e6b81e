#include "data/tfrecord/records.h"

#include <crc32c/crc32c.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "core/format.h"

namespace kerata::data {
namespace {

constexpr std::size_t kLengthBytes = 8;
constexpr std::size_t kChecksumBytes = 4;
constexpr std::size_t kRecordHeaderBytes = kLengthBytes + kChecksumBytes;
constexpr std::uint64_t kLargestRecord = 256'000'000;
constexpr std::size_t kBytesARead = 128 << 10;

template <class Number>
Number number_at(std::string_view bytes, std::size_t offset) {
  static_assert(std::endian::native == std::endian::little);
  Number number = 0;
  std::memcpy(&number, &bytes[offset], sizeof number);
  return number;
}

// Whether the first `size` bytes are followed by their checksum.
bool is_verified(std::string_view bytes, std::size_t size) {
  return masked_crc32c(bytes.substr(0, size)) == number_at<std::uint32_t>(bytes, size);
}

}  // namespace

std::uint32_t masked_crc32c(std::string_view bytes) {
  return std::rotr(crc32c::Crc32c(bytes.data(), bytes.size()), 15) + 0xa282ead8U;
}

std::optional<std::string_view> RecordReader::next() {
  ++number_;
  offset_ = next_offset_;
  if (!have(kRecordHeaderBytes)) {
    if (unread_.empty()) return std::nullopt;
    reject("the file is cut off in the record's header");
  }
  if (!is_verified(unread_, kLengthBytes)) {
    reject("its length has a wrong checksum, so {}",
           number_ > 0 ? "the file is damaged"
           : unread_.starts_with('x')
               ? "this is no TFRecord file, or one with ZLIB compression; write it with GZIP or none"
               : "this is no TFRecord file");
  }
  const auto size = number_at<std::uint64_t>(unread_, 0);
  if (size > kLargestRecord) reject("it has {} bytes, but the limit is {}", size, kLargestRecord);
  unread_.remove_prefix(kRecordHeaderBytes);
  if (size > source_->max_size() || !have(size + kChecksumBytes))
    reject("the file is cut off in the record's {} bytes", size);
  if (!is_verified(unread_, size)) reject("its data has a wrong checksum, so the file is damaged");
  const std::string_view record = unread_.substr(0, size);
  unread_.remove_prefix(size + kChecksumBytes);
  next_offset_ += kRecordHeaderBytes + size + kChecksumBytes;
  return record;
}

std::string RecordPlace::describe() const { return fmt::format("record {}, at byte {}", number, offset); }

bool RecordReader::have(std::size_t count) {
  if (unread_.size() >= count) return true;
  const std::size_t kept = unread_.size();
  if (kept > 0) std::memmove(buffer_.data(), unread_.data(), kept);
  buffer_.resize(std::max({buffer_.size(), count, kBytesARead}));
  unread_ = {buffer_.data(), kept + source_->read_some(std::as_writable_bytes(std::span(buffer_)).subspan(kept))};
  return unread_.size() >= count;
}

RecordReader open_records(const std::filesystem::path& path) {
  // A record's length can look like gzip's magic number, so the checksum decides first.
  std::array<char, kRecordHeaderBytes> start{};
  const std::size_t size = open_plain_file(path)->read_some(std::as_writable_bytes(std::span(start)));
  const bool is_plain = size == 0 || is_verified({start.data(), start.size()}, kLengthBytes);
  return RecordReader(is_plain ? open_plain_file(path) : open_file(path));
}

}  // namespace kerata::data
