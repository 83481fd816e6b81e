#include "data/safetensors/file.h"
#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include "core/format.h"
#include "core/stored_arrays.h"
#include "kerata/config.h"

namespace kerata::data {
namespace {

constexpr std::uint64_t kLengthBytes = 8, kMostHeaderBytes = 100'000'000;
constexpr std::array<std::pair<std::string_view, DType>, 10> kStoredTypes{{{"BOOL", DType::Bool},
                                                                           {"I8", DType::Int8},
                                                                           {"I16", DType::Int16},
                                                                           {"I32", DType::Int32},
                                                                           {"U8", DType::UInt8},
                                                                           {"U16", DType::UInt16},
                                                                           {"U32", DType::UInt32},
                                                                           {"F16", DType::Float16},
                                                                           {"BF16", DType::BFloat16},
                                                                           {"F32", DType::Float32}}};

void expect_bytes(const Shape& shape, std::uint64_t each, std::uint64_t bytes) {
  if (bytes % each != 0 || bytes / each != static_cast<std::uint64_t>(shape.elements())) {
    reject("its shape is {}, but it has {} bytes of {} an element", shape, bytes, each);
  }
}

template <class Wide>
Array narrowed(const Shape& shape, const std::byte* data, std::uint64_t bytes) {
  expect_bytes(shape, sizeof(Wide), bytes);
  std::vector<Wide> values(shape.elements());
  std::copy_n(data, bytes, reinterpret_cast<std::byte*>(values.data()));
  return {shape, values};
}

Array stored_array(const Config& entry, const std::shared_ptr<const std::byte>& data, std::uint64_t bytes) {
  std::vector<std::int64_t> sizes;
  for (const Config& size : entry.at("shape").as_list()) sizes.push_back(size.as_integer());
  if (std::ranges::any_of(sizes, [](std::int64_t size) { return size < 0; })) reject("it has a negative size");
  const Shape shape(sizes);
  const std::string& name = entry.at("dtype").as_string();
  if (name == "I64") return narrowed<std::int64_t>(shape, data.get(), bytes);
  if (name == "U64") return narrowed<std::uint64_t>(shape, data.get(), bytes);
  if (name == "F64") return narrowed<double>(shape, data.get(), bytes);
  const auto type = std::ranges::find(kStoredTypes, name, &std::pair<std::string_view, DType>::first);
  if (type == kStoredTypes.end()) reject("Kerata has no type {}", entry.at("dtype").dump());
  expect_bytes(shape, size_of(type->second), bytes);
  const bool is_aligned = reinterpret_cast<std::uintptr_t>(data.get()) % size_of(type->second) == 0;
  Array array = is_aligned ? Array::borrow(shape, type->second, data) : Array::uninitialized(shape, type->second);
  if (!is_aligned) std::copy_n(data.get(), bytes, array.mutable_bytes().begin());
  check_elements(array);
  return array;
}

}  // namespace

NamedArrays parse_safetensors(const std::shared_ptr<const std::byte>& file, std::uint64_t size) {
  const auto* text = reinterpret_cast<const char*>(file.get());
  std::uint64_t length = 0;
  if (size <= kLengthBytes || text[kLengthBytes] != '{')
    reject("it does not start as a safetensors file does; pickled weights are never read");
  std::memcpy(&length, text, kLengthBytes);
  if (length > kMostHeaderBytes) reject("its header of {} is past the limit of 100 MB", format_bytes(length));
  if (length > size - kLengthBytes) reject("it is cut short, within its header");
  const Config header = with_context("its header", [&] { return Config::parse({text + kLengthBytes, length}); });
  const std::uint64_t start = kLengthBytes + length;

  std::vector<std::tuple<std::int64_t, std::int64_t, const Config::Object::value_type*>> spans;
  for (const auto& entry : header.as_object()) {
    if (entry.first == "__metadata__") continue;
    with_context(entry.first, [&] {
      const Config::List& offsets = entry.second.at("data_offsets").as_list();
      if (offsets.size() != 2) reject("expected two data_offsets");
      spans.emplace_back(offsets[0].as_integer(), offsets[1].as_integer(), &entry);
    });
  }
  std::ranges::sort(spans);
  NamedArrays arrays;
  std::int64_t used = 0;
  for (const auto& [first, last, entry] : spans) {
    arrays[entry->first] = with_context(entry->first, [&] {
      if (first != used || last < first)
        reject("it lies at bytes {} to {}, but the one before ends at {}", first, last, used);
      if (static_cast<std::uint64_t>(last) > size - start)
        reject("the file is cut short: it ends at {} of {} bytes", size, start + last);
      return stored_array(entry->second, {file, file.get() + start + first}, last - first);
    });
    used = last;
  }
  if (start + used != size) reject("it has {} bytes that belong to no array", size - start - used);
  return arrays;
}

std::string safetensors_header(const NamedArrays& arrays) {
  Config::Object entries{{"__metadata__", Config::Object{{"format", "pt"}}}};  // transformers asks for this.
  std::int64_t used = 0;
  for (const auto& [name, array] : arrays) {
    if (name == "__metadata__" || !array.defined())
      reject("\"{}\" cannot be saved: the name is reserved, or it has no array", name);
    const std::int64_t first = std::exchange(used, used + std::ssize(array.bytes()));
    entries.emplace_back(
        name,
        Config::Object{
            {"dtype",
             std::string(
                 std::ranges::find(kStoredTypes, array.dtype(), &std::pair<std::string_view, DType>::second)->first)},
            {"shape", Config::List(array.shape().begin(), array.shape().end())},
            {"data_offsets", Config::List{first, used}}});
  }
  std::string json = Config(std::move(entries)).dump();
  json.resize((json.size() + kLengthBytes - 1) / kLengthBytes * kLengthBytes, ' ');
  const std::uint64_t length = json.size();
  return std::string(reinterpret_cast<const char*>(&length), kLengthBytes) + json;
}

}  // namespace kerata::data
