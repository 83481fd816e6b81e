// The ops that pick rows by index.

#include <cstring>

#include "backends/cpu/simd/reduce.h"
#include "backends/cpu/steps/steps.h"

namespace kerata::backends::cpu {

void lower_gather(Lowering& lowering, const graph::Value& node) {
  const graph::Value& table = node->operands[0];
  const std::int64_t count = node->shape()[0], last_row = table->shape()[0] - 1;
  const std::int64_t width = graph::Type{table->dtype(), table->shape().slice(1)}.bytes();
  StepBuilder step(lowering, *node);
  const Place from = step.read(table), indices = step.read(node->operands[1]), to = step.write(node);
  step.finish([=](const Frame& frame) {
    const auto row = [&](std::int64_t i) {
      return frame.at(from) + std::clamp<std::int64_t>(frame.at<std::int32_t>(indices)[i], 0, last_row) * width;
    };
    frame.for_each_range(count, divide_up(width, 4), 1, [&](std::int64_t begin, std::int64_t end, std::byte*) {
      // The rows of a shuffled batch are far apart, and the hardware cannot guess the next.
      constexpr std::int64_t kRowsAhead = 4, kBytesAhead = 1024;
      for (std::int64_t i = begin; i < end; ++i) {
        const std::byte* coming = row(std::min(i + kRowsAhead, end - 1));
        for (std::int64_t at = 0; at < std::min(width, kBytesAhead); at += kCacheLine) __builtin_prefetch(coming + at);
        std::memcpy(frame.at(to) + i * width, row(i), width);
      }
    });
  });
}

void lower_scatter_add(Lowering& lowering, const graph::Value& node) {
  const std::int64_t count = node->operands[0]->shape()[0], rows = node->shape()[0];
  const std::int64_t width = node->shape().slice(1).elements();
  StepBuilder step(lowering, *node);
  const Place updates = step.read(node->operands[0]), indices = step.read(node->operands[1]), to = step.write(node);
  step.finish([=, sum = simd::fold(graph::Reduction::Sum, DType::Float32)](const Frame& frame) {
    // Each task owns some rows of the result, and adds to them in the order of the updates.
    frame.for_each_range(rows, width, 1, [&](std::int64_t begin, std::int64_t end, std::byte*) {
      std::fill_n(frame.at<float>(to) + begin * width, (end - begin) * width, 0.0F);
      for (std::int64_t i = 0; i < count; ++i) {
        const std::int64_t row = std::clamp<std::int64_t>(frame.at<std::int32_t>(indices)[i], 0, rows - 1);
        if (row < begin || row >= end) continue;
        sum.columns(frame.at<float>(updates) + i * width, 1, width, frame.at<float>(to) + row * width);
      }
    });
  });
}

}  // namespace kerata::backends::cpu
