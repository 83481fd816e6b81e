#include "data/split_files.h"

// The assembler copies the archive in, which costs no compile time, and it is paged in only if it is used.
asm(".pushsection .rodata\n"
    "kerata_mnist_5k_begin: .incbin \"" KERATA_MNIST_5K
    "\"\n"
    "kerata_mnist_5k_end:\n"
    ".popsection");

extern "C" {
[[gnu::visibility("hidden")]] extern const std::byte kerata_mnist_5k_begin[];
[[gnu::visibility("hidden")]] extern const std::byte kerata_mnist_5k_end[];
}

namespace kerata::datasets {

Split mnist_5k() {
  return data::read_npz_split(data::ZipReader(std::span(kerata_mnist_5k_begin, kerata_mnist_5k_end)));
}

}  // namespace kerata::datasets
