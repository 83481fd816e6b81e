#pragma once

#include <memory>
#include "backends/cpu/serving/row_function.h"
#include "tensor/frozen/open_function.h"

namespace kerata::tensor {

// A function of rows, compiled for the CPU with its weights frozen. Threads may call it at once.
class FrozenFunction {
 public:
  using Call = backends::cpu::RowFunction::Call;

  struct Options {
    std::int64_t most_rows = 1;  // That are computed at once.
    int callers = 1, threads = 1;
    std::size_t most_programs = 1;  // That each caller keeps, where sizes are open.
    Precision precision = Precision::F32;
  };

  // Rows with no open size. `body` is traced for each number of rows that is needed, so it may do anything with that.
  FrozenFunction(const TensorFunction& body, const graph::Types& input_rows, const Options& options);
  FrozenFunction(OpenFunction function, const Options& options);

  // The same with int8 products, for sources in the ranges that they have on these rows.
  FrozenFunction in_int8(const Arrays& samples, std::span<const std::int64_t> sizes) const;
  std::size_t int8_layers() const { return int8_layers_; }

  // `sizes` are the open ones after the number of rows.
  Call call(std::span<const std::int64_t> sizes) const { return {*function_, sizes}; }

 private:
  backends::cpu::RowGraphs graphs_;
  backends::cpu::RowOptions options_;
  std::shared_ptr<const backends::cpu::RowFunction> function_;
  std::size_t int8_layers_ = 0;
};

}  // namespace kerata::tensor
