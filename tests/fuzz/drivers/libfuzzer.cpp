#include "fuzz/fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  try {
    fuzz({reinterpret_cast<const char*>(bytes), size});
  } catch (const kerata::InputError& error) {
    kerata::test::require(*error.what() != '\0');
  }
  return 0;
}
