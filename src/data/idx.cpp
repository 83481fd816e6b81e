#include "data/idx.h"

#include <array>

#include "core/format.h"
#include "data/elements.h"
#include "kerata/io.h"

namespace kerata {
namespace {

data::StoredType idx_type(std::uint8_t code) {
  constexpr std::endian kOrder = std::endian::big;
  switch (code) {
    case 0x08: return {'u', 1, kOrder};
    case 0x09: return {'i', 1, kOrder};
    case 0x0B: return {'i', 2, kOrder};
    case 0x0C: return {'i', 4, kOrder};
    case 0x0D: return {'f', 4, kOrder};
    case 0x0E: return {'f', 8, kOrder};
    default: reject("it is no IDX file: {:#04x} is not one of the format's types", code);
  }
}

// The header is made of these: two zeros, the type and the rank, and then one big-endian size an axis.
std::array<std::uint8_t, 4> read_idx_word(data::ByteSource& source) {
  std::array<std::uint8_t, 4> word{};
  source.read_exactly(std::as_writable_bytes(std::span(word)), "its header");
  return word;
}

}  // namespace

Array data::read_idx(ByteSource& source) {
  const auto magic = read_idx_word(source);
  if (magic[0] != 0 || magic[1] != 0) reject("it is no IDX file: those start with two zero bytes");
  const data::StoredType type = idx_type(magic[2]);
  std::vector<std::int64_t> sizes(magic[3]);
  for (std::int64_t& size : sizes) {
    for (const std::uint8_t byte : read_idx_word(source)) size = size * 256 + byte;
  }
  return read_elements(source, Shape(std::move(sizes)), type);
}

Array load_idx(const std::filesystem::path& path) {
  return with_context("cannot read " + path.string(), [&] { return read_idx(*data::open_file(path)); });
}

}  // namespace kerata
