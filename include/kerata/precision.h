#pragma once

namespace kerata {

/// How matrix products and convolutions are computed. Weights and sums are float32 either way.
enum class Precision {
  F32,   ///< Full float32 products.
  BF16,  ///< Operands rounded to bfloat16 where that is faster. A TPU or GPU stores its activations so too.
};

}  // namespace kerata
