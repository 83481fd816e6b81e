#include "backends/cpu/simd/pooling.h"

#include "backends/cpu/steps/expression.h"
#include "backends/cpu/steps/steps.h"

namespace kerata::backends::cpu {
namespace {

void lower_pooling(Lowering& lowering, const Group& group) {
  const graph::Value& node = group.anchor;
  const bool forward = node->op == graph::Op::ReduceWindow;
  const Shape& input = node->operands[0]->shape();
  const Shape& pooled = forward ? node->shape() : node->operands[1]->shape();
  const simd::Pooling pooling{node->get<graph::PoolSpec>(), {input[1], input[2]}, {pooled[1], pooled[2]}, input[3]};
  const std::int64_t images = input[0], input_size = input.slice(1).elements(),
                     pooled_size = pooled.slice(1).elements();

  StepBuilder step(lowering, group);
  const Place x = step.read(node->operands[0]), gradient = step.read(node->operands.back());
  const Expression epilogue(step, group);
  const std::optional<Place> home = epilogue.only_stores_to();
  const std::int64_t size = forward ? pooled_size : input_size;
  const std::int64_t staging = step.reserve_scratch(home ? 0 : (size + simd::kGranule) * 4);
  step.finish([=, kernels = simd::pooling_kernels()](const Frame& frame) {
    epilogue.for_each_range(
        frame, images, input_size, 1,
        [&](Evaluator& evaluator, std::int64_t begin, std::int64_t end, std::byte* scratch) {
          for (std::int64_t i = begin; i < end; ++i) {
            const float* image = frame.at<float>(x) + i * input_size;
            float* out = home ? frame.at<float>(*home) + i * size : reinterpret_cast<float*>(scratch + staging);
            if (forward) {
              kernels.pool(pooling, image, out);
            } else {
              kernels.max_gradient(pooling, image, frame.at<float>(gradient) + i * pooled_size, out);
            }
            if (!home) evaluator.run(i * size, size, out);
          }
        });
  });
}

bool has_cached_images(const graph::Node& node) {
  constexpr std::int64_t kCachedImage = 128 * 1024;
  return node.type.bytes() > 0 && node.shape().slice(1).elements() <= kCachedImage;
}

}  // namespace

extern const Kernel kPoolingKernel{.lower = lower_pooling, .takes_epilogue = has_cached_images};

}  // namespace kerata::backends::cpu
