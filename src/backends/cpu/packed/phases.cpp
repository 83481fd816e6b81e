#include "backends/cpu/packed/phases.h"
#include "backends/cpu/runtime/step.h"

namespace kerata::backends::cpu::packed {
namespace {

PhaseAxis phase_axis(const Layer& layer, int axis) {
  if (layer.anchor->op == graph::Op::Dot) return {.phases = {{0, {{0, 0}}}}};
  const auto& spec = layer.anchor->get<graph::ConvSpec>();
  const std::int64_t taps = layer.weights.shape()[axis], stride = spec.stride[axis];
  const auto offset = [&](std::int64_t tap) { return tap * spec.dilation[axis] - spec.pad_low[axis]; };
  PhaseAxis found{.source = layer.source_shape()[axis + 1], .result = layer.result_shape()[axis + 1]};
  if (layer.anchor->op == graph::Op::Conv) {
    found.grid = found.result;
    found.source_step = stride;
    found.phases.resize(1);
    for (std::int64_t tap = 0; tap < taps; ++tap) found.phases[0].taps.push_back({tap, offset(tap)});
    return found;
  }
  found.grid = divide_up(found.result, stride);
  found.result_step = stride;
  for (std::int64_t first = 0; first < std::min(stride, found.result); ++first) {
    PhaseAxis::Phase& phase = found.phases.emplace_back(first);
    for (std::int64_t tap = taps; tap-- > 0;) {
      if ((first - offset(tap)) % stride == 0) phase.taps.push_back({tap, (first - offset(tap)) / stride});
    }
  }
  return found;
}

}  // namespace

std::array<PhaseAxis, 2> phase_axes(const Layer& layer) { return {phase_axis(layer, 0), phase_axis(layer, 1)}; }

TapMatrices::TapMatrices(const Layer& layer)
    : channels(layer.source_shape()[3]),
      filters(layer.result_shape()[3]),
      taps_across(layer.anchor->op == graph::Op::Dot ? 1 : layer.weights.shape()[1]),
      is_transposed(layer.anchor->op == graph::Op::Dot ? layer.anchor->get<graph::DotSpec>().transpose_rhs
                                                       : layer.anchor->op == graph::Op::ConvInputGrad),
      data_(layer.weights.values().data()) {}

}  // namespace kerata::backends::cpu::packed
