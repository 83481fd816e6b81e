#include "data/idx.h"

#include "fuzz/fuzz.h"

void fuzz(std::string_view input) {
  kerata::test::MemorySource source(input);
  kerata::test::require(kerata::data::read_idx(source).size() < std::ssize(input));
}
