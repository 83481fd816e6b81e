#include "backends/cpu/simd/normalize.h"
#include "backends/cpu/steps/steps.h"
#include "graph/ops.h"

namespace kerata::backends::cpu {
namespace {

// In training the plain form is used, whose terms the gradient shares. The operands are x, the scale, epsilon and the
// offset.
bool is_frozen_normalization(const graph::Node& node) {
  const auto& [name, options] = node.get<graph::CompositeSpec>();
  const graph::Values& in = node.operands;
  if (in.size() != (name == "layer_normalization" ? 4U : 3U) || (in.size() == 3 && name != "rms_normalization"))
    return false;
  const graph::Type& x = in[0]->type;
  if (x.dtype != DType::Float32 || x.bytes() == 0 || options != graph::Sizes{x.shape.rank() - 1} || x.shape.rank() == 0)
    return false;
  const auto is_row = [&](const graph::Value& weight) {
    return weight->op == graph::Op::Constant && weight->dtype() == x.dtype && weight->shape().rank() > 0 &&
           weight->shape()[-1] == x.shape[-1] && weight->shape().elements() == x.shape[-1];
  };
  return is_row(in[1]) && graph::splat_value(in[2]) && is_row(in.size() == 4 ? in[3] : in[1]) &&
         graph::result_types(node) == graph::Types{x};
}

void lower_row_normalization(Lowering& lowering, const Group& group) {
  const graph::Values& in = group.anchor->operands;
  StepBuilder step(lowering, *group.anchor);
  const std::int64_t width = in[0]->shape()[-1], height = in[0]->shape().elements() / width;
  const Place x = step.read_in_order(in[0]), scale = step.read(in[1]), out = step.write_bytes(in[0]->type.bytes());
  const std::optional<Place> offset = in.size() == 4 ? std::optional(step.read(in[3])) : std::nullopt;
  const auto epsilon = static_cast<float>(graph::splat_value(in[2]).value_or(0));
  step.allow_overwrite(out, x);
  lowering.define_results(group.anchor, {out.slot});
  step.finish([=, normalize = simd::row_normalizer()](const Frame& frame) {
    frame.for_each_range(height, width, 1, [&](std::int64_t begin, std::int64_t end, std::byte*) {
      normalize({frame.at<float>(x) + begin * width, frame.at<float>(out) + begin * width, end - begin, width,
                 frame.at<float>(scale), offset ? frame.at<float>(*offset) : nullptr, epsilon});
    });
  });
}

}  // namespace

extern const Kernel kRowNormalizationKernel{.lower = lower_row_normalization, .supports = is_frozen_normalization};

}  // namespace kerata::backends::cpu
