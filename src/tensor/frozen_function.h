#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "graph/node.h"
#include "kerata/precision.h"
#include "kerata/tensor.h"

namespace kerata::backends::cpu {
class RowFunction;
}

namespace kerata::tensor {

// A function of rows, compiled for the CPU with the values that its variables have now. Threads may run it at once.
class FrozenFunction {
 public:
  struct Options {
    std::int64_t most_rows = 1;  // That are computed at once.
    int callers = 1;
    Precision precision = Precision::F32;
  };

  // `input_rows` and `output_rows()` are the types of one row.
  FrozenFunction(const std::function<Tensors(const Tensors&)>& body, const std::vector<graph::Type>& input_rows,
                 const Options& options);

  const std::vector<graph::Type>& output_rows() const { return output_rows_; }
  void run(std::int64_t rows, std::span<const std::byte* const> inputs, std::span<std::byte* const> outputs) const;

 private:
  std::vector<graph::Type> output_rows_;
  std::shared_ptr<const backends::cpu::RowFunction> function_;
};

}  // namespace kerata::tensor
