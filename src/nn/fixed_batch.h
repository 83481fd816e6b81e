#pragma once

#include <cstdint>

#include "kerata/layer.h"

namespace kerata::nn {

// While one lives, the layers that this thread builds are for batches of one size, which a stateful layer has to know.
// The outermost one decides, since the layers inside another are built for open or made-up sizes.
class FixedBatch {
 public:
  // The size is that of the first input, and may be kAnySize.
  explicit FixedBatch(const Shapes& inputs);
  // The size is that of the connection, whose layer is then called only to find its shapes.
  explicit FixedBatch(const Connection& connection);
  FixedBatch(const FixedBatch&) = delete;
  FixedBatch& operator=(const FixedBatch&) = delete;
  ~FixedBatch();

  // kAnySize if it is not known.
  static std::int64_t size();
  // Whether the layers that are called get made-up numbers of rows.
  static bool is_probing();

 private:
  const FixedBatch* outer_;
  std::int64_t size_;
  bool is_probing_;
};

}  // namespace kerata::nn
