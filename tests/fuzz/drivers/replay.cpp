// Stands in for libFuzzer in the ordinary tests: the target must accept each seed in a folder, and survive each of its
// beginnings.

#include <iostream>

#include "core/file.h"
#include "fuzz/fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size);

int main(int argc, char** argv) try {
  int seeds = 0;
  for (const auto& entry : std::filesystem::directory_iterator(argc == 2 ? argv[1] : "")) {
    std::cout << entry.path() << '\n';
    const std::string seed = kerata::read_file(entry.path());
    fuzz(seed);
    for (std::size_t size = 0; size < seed.size(); ++size) {
      LLVMFuzzerTestOneInput(reinterpret_cast<const std::uint8_t*>(seed.data()), size);
    }
    ++seeds;
  }
  return seeds > 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
