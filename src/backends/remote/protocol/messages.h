#pragma once

#include <cstdint>
#include <exception>
#include <span>

#include "graph/node.h"
#include "worker.pb.h"

// What both ends know of the protocol beyond worker.proto.
namespace kerata::backends::remote {

namespace wire = kerata::remote;

inline constexpr std::uint32_t kProtocolVersion = 2;
inline constexpr int kMostMessageBytes = 16 << 20;
inline constexpr std::size_t kChunkBytes = 1 << 20;

void encode_type(const graph::Type& type, wire::Type& out);
// Throws an InputError unless every product of its sizes is far from overflowing.
graph::Type decode_type(const wire::Type& type);

// Fills `out` from the start of `bytes`, and gives the rest.
std::span<const std::byte> encode_chunk(std::span<const std::byte> bytes, wire::Chunk& out);
// Gives how many bytes the chunk stands for. Throws an InputError if that is more than `room`.
std::uint64_t chunk_size(const wire::Chunk& chunk, std::uint64_t room);
// Fills the start of `out`, and gives the rest.
std::span<std::byte> decode_chunk(const wire::Chunk& chunk, std::span<std::byte> out);

wire::Reply failure_reply(const std::exception_ptr& failure);

}  // namespace kerata::backends::remote
