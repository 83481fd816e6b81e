#include "data/elements.h"

#include <cstring>

#include "core/convert.h"
#include "core/format.h"
#include "core/memory.h"

namespace kerata::data {
namespace {

template <class From, class To>
Array read_as(ByteSource& source, const Shape& shape, std::endian order) {
  const std::uint64_t bytes = shape.elements() * sizeof(From);
  const std::string data = fmt::format("its data: shape {} needs {} bytes", shape, bytes);
  if (bytes > source.max_size()) reject("it is cut off in {}", data);
  require_memory(shape.elements() * sizeof(To), fmt::format("an array of shape {}", shape));
  Array array = Array::uninitialized(shape, dtype_of<To>);
  const bool swapped = sizeof(From) > 1 && order != std::endian::native;
  if (std::is_same_v<From, To> && !swapped) {
    source.read_exactly(array.mutable_bytes(), data);
    return array;
  }
  constexpr std::int64_t kChunk = 1 << 14;
  std::vector<std::byte> chunk(kChunk * sizeof(From));
  const std::span<To> out = array.mutable_values<To>();
  for (std::int64_t first = 0; first < std::ssize(out); first += kChunk) {
    const std::int64_t count = std::min(kChunk, std::ssize(out) - first);
    source.read_exactly({chunk.data(), count * sizeof(From)}, data);
    for (std::int64_t i = 0; i < count; ++i) {
      std::byte* element = &chunk[i * sizeof(From)];
      if (swapped) std::reverse(element, element + sizeof(From));
      From value;
      std::memcpy(static_cast<void*>(&value), element, sizeof(From));
      out[first + i] = narrow_element<To>(value, first + i);
    }
  }
  return array;
}

struct ElementReader {
  char kind;
  std::size_t size;
  std::optional<DType> unconverted;
  Array (*read)(ByteSource&, const Shape&, std::endian);
};

template <class From, class To>
constexpr ElementReader element_reader(char kind) {
  return {kind, sizeof(From), std::is_same_v<From, To> ? std::optional(dtype_of<To>) : std::nullopt, read_as<From, To>};
}

constexpr ElementReader kElementReaders[] = {
    element_reader<std::uint8_t, bool>('b'),
    element_reader<std::uint8_t, std::uint8_t>('u'),
    element_reader<std::uint16_t, std::int32_t>('u'),
    element_reader<std::uint32_t, std::uint32_t>('u'),
    element_reader<std::uint64_t, std::int32_t>('u'),
    element_reader<std::int8_t, std::int32_t>('i'),
    element_reader<std::int16_t, std::int32_t>('i'),
    element_reader<std::int32_t, std::int32_t>('i'),
    element_reader<std::int64_t, std::int32_t>('i'),
    element_reader<Float16, float>('f'),
    element_reader<float, float>('f'),
    element_reader<double, float>('f'),
    element_reader<long double, float>('f'),
};

}  // namespace

std::optional<DType> unconverted_dtype(const StoredType& type) {
  if (type.size > 1 && type.order != std::endian::native) return std::nullopt;
  for (const ElementReader& reader : kElementReaders) {
    if (reader.kind == type.kind && reader.size == type.size) return reader.unconverted;
  }
  return std::nullopt;
}

Array read_elements(ByteSource& source, const Shape& shape, const StoredType& type) {
  for (const ElementReader& reader : kElementReaders) {
    if (reader.kind != type.kind || reader.size != type.size) continue;
    Array array = reader.read(source, shape, type.order);
    source.expect_end();
    return array;
  }
  reject("its type is {}{}, but only booleans, integers, floats and complex numbers can be read", type.kind, type.size);
}

}  // namespace kerata::data
