#include "backends/remote/protocol/messages.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "core/format.h"
#include "core/stored_arrays.h"

namespace kerata::backends::remote {

static_assert(std::endian::native == std::endian::little, "arrays are sent as they lie in memory");

void encode_type(const graph::Type& type, wire::Type& out) {
  out.set_dtype(std::string(to_string(type.dtype)));
  out.mutable_shape()->Add(type.shape.begin(), type.shape.end());
}

graph::Type decode_type(const wire::Type& type) {
  constexpr int kMostAxes = 32;
  if (type.shape_size() > kMostAxes) reject("an array may have {} axes, but has {}", kMostAxes, type.shape_size());
  const Shape shape(graph::Sizes(type.shape().begin(), type.shape().end()));
  graph::Sizes filled = shape.sizes();  // An empty array has strides too.
  for (std::int64_t& size : filled) {
    if (size < 0 || size > INT32_MAX) reject("shape {} has a size that is not from 0 to {}", shape, INT32_MAX);
    size = std::max<std::int64_t>(size, 1);
  }
  Shape(filled).elements();
  return {dtype_named(type.dtype()), shape};
}

// Zeros at the end are common: an optimizer's first state, and the unused part of a call's row numbers.
std::span<const std::byte> encode_chunk(std::span<const std::byte> bytes, wire::Chunk& out) {
  static constexpr std::array<std::byte, 256> kZeros{};
  const std::size_t size = std::min(bytes.size(), kChunkBytes);
  std::size_t kept = size;
  while (kept >= kZeros.size() && std::memcmp(&bytes[kept - kZeros.size()], kZeros.data(), kZeros.size()) == 0) {
    kept -= kZeros.size();
  }
  out.set_data(bytes.data(), kept);
  out.set_zeros(size - kept);
  return bytes.subspan(size);
}

std::uint64_t chunk_size(const wire::Chunk& chunk, std::uint64_t room) {
  if (chunk.zeros() > room || chunk.data().size() > room - chunk.zeros()) {
    reject("a chunk is longer than the {} bytes that are left of its array", room);
  }
  return chunk.data().size() + chunk.zeros();
}

std::span<std::byte> decode_chunk(const wire::Chunk& chunk, std::span<std::byte> out) {
  const std::uint64_t size = chunk_size(chunk, out.size());
  std::memcpy(out.data(), chunk.data().data(), chunk.data().size());
  std::memset(out.data() + chunk.data().size(), 0, chunk.zeros());
  return out.subspan(size);
}

wire::Reply failure_reply(const std::exception_ptr& failure) {
  wire::Reply reply;
  wire::Failure& encoded = *reply.mutable_failure();
  try {
    std::rethrow_exception(failure);
  } catch (const std::exception& error) {
    constexpr std::size_t kMostLetters = 4000;
    encoded.set_message(std::string(error.what()).substr(0, kMostLetters));
    encoded.set_bad_input(dynamic_cast<const InputError*>(&error) != nullptr);
  }
  return reply;
}

}  // namespace kerata::backends::remote
