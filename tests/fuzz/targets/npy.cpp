#include "data/npy.h"

#include "fuzz/fuzz.h"

void fuzz(std::string_view input) {
  kerata::test::MemorySource source(input);
  const kerata::Array array = kerata::data::read_npy(source);
  const std::string written = kerata::data::encode_npy(array);
  kerata::test::MemorySource again(written);
  kerata::test::require(kerata::data::read_npy(again) == array);
}
