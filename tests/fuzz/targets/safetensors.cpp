#include "core/memory.h"
#include "data/safetensors/file.h"
#include "fuzz/fuzz.h"

namespace {

kerata::data::NamedArrays parsed(std::string_view input) {
  const std::shared_ptr<std::byte> bytes = kerata::allocate(input.size());
  input.copy(reinterpret_cast<char*>(bytes.get()), input.size());
  return kerata::data::parse_safetensors(bytes, input.size());
}

}  // namespace

void fuzz(std::string_view input) {
  const kerata::data::NamedArrays arrays = parsed(input);
  std::string written = kerata::data::safetensors_header(arrays);
  for (const auto& [name, array] : arrays)
    written.append(reinterpret_cast<const char*>(array.bytes().data()), array.bytes().size());
  kerata::test::require(parsed(written) == arrays);
}
