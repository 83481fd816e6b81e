#include "backends/cpu/simd/pooling.h"

#include "backends/cpu/steps/steps.h"

namespace kerata::backends::cpu {

void lower_pooling(Lowering& lowering, const graph::Value& node) {
  const bool forward = node->op == graph::Op::ReduceWindow;
  const Shape& input = node->operands[0]->shape();
  const Shape& pooled = forward ? node->shape() : node->operands[1]->shape();
  const simd::Pooling pooling{node->get<graph::PoolSpec>(), {input[1], input[2]}, {pooled[1], pooled[2]}, input[3]};
  const std::int64_t images = input[0], input_size = input.slice(1).elements(),
                     pooled_size = pooled.slice(1).elements();

  StepBuilder step(lowering, *node);
  const Place x = step.read(node->operands[0]), gradient = step.read(node->operands.back()), out = step.write(node);
  step.finish([=, kernels = simd::pooling_kernels()](const Frame& frame) {
    frame.for_each_range(images, input_size, 1, [&](std::int64_t begin, std::int64_t end, std::byte*) {
      for (std::int64_t i = begin; i < end; ++i) {
        const float* image = frame.at<float>(x) + i * input_size;
        if (forward) {
          kernels.pool(pooling, image, frame.at<float>(out) + i * pooled_size);
        } else {
          kernels.max_gradient(pooling, image, frame.at<float>(gradient) + i * pooled_size,
                               frame.at<float>(out) + i * input_size);
        }
      }
    });
  });
}

}  // namespace kerata::backends::cpu
