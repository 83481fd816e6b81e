#include "backends/cpu/recurrent/pass.h"

#include "core/format.h"
#include "graph/ops.h"

namespace kerata::backends::cpu::recurrent {
namespace {

Sequence in_loop_order(const View& view, bool has_steps, bool backwards) {
  if (!has_steps) return {view.slot, view.offset, view.strides[0], 0, view.sizes.back()};
  const std::int64_t stride = view.strides[1], first = backwards ? (view.sizes[1] - 1) * stride : 0;
  return {view.slot, view.offset + first, view.strides[0], backwards ? -stride : stride, view.sizes.back()};
}

}  // namespace

Pass::Pass(StepBuilder& step, const graph::Node& node, const Recurrence& recurrence)
    : r(recurrence),
      shares(r, step.lowering().threads()),
      weights(step, node, r, shares),
      gates(simd::gates(r.cell)),
      input(read(step, node.operands[kInput])),
      first_state(r.state_offset(r.states() - 1)),
      state_floats(r.states() * r.section),
      input_stride(spread_stride(r.features)),
      input_buffer(step.reserve_scratch(shares.chunk_records * input_stride * 4)),
      record_buffer(step.reserve_scratch((shares.chunk_records + shares.group_rows) * r.stride * 4)) {
  step.count_flops(2 * static_cast<double>(r.batch * r.steps) * static_cast<double>(r.work()));
  const graph::Value& flags = node.operands[kMask];
  if (graph::splat_value(flags) != 1.0) mask = in_loop_order(step.read_view(flags), true, r.backwards);
}

Sequence Pass::read(StepBuilder& step, const graph::Value& value) const {
  const View view = step.lowering().view(value);
  if (view.slot == kIndices || (view.strides.back() != 1 && view.sizes.back() > 1)) step.lowering().copy(value);
  return in_loop_order(step.read_view(value), view.sizes.size() == 3, r.backwards);
}

std::vector<Sequence> Pass::write_results(StepBuilder& step, const graph::Value& node) const {
  std::vector<Slot> slots;
  std::vector<Sequence> results;
  for (const graph::Type& type : graph::result_types(*node)) {
    const Slot slot = slots.emplace_back(step.write_bytes(type.bytes()).slot);
    results.push_back(in_loop_order(View::row_major(slot, type.shape.sizes()), type.shape.rank() == 3, r.backwards));
  }
  step.lowering().define_results(node, std::move(slots));
  return results;
}

// The steps of a row lie together in the array, so they are taken together.
void Pass::gather(const RowGroup& group, Chunk chunk, const Sequence& from, Strided to) const {
  for (std::int64_t i = 0; i < group.rows; ++i) {
    move({from.at(group, i, chunk.step), from.step_stride, to.first + i * to.stride, group.rows * to.stride,
          chunk.steps, from.width});
  }
}

void Pass::scatter(const RowGroup& group, Chunk chunk, Strided from, const Sequence& to) const {
  for (std::int64_t i = 0; i < group.rows; ++i) {
    move({from.first + i * from.stride, group.rows * from.stride, to.at(group, i, chunk.step), to.step_stride,
          chunk.steps, to.width});
  }
}

void Pass::announce(RowGroup& group, Chunk chunk, const Sequence& array) {
  const std::int64_t lowest = array.step_stride < 0 ? chunk.end() - 1 : chunk.step;
  for (std::int64_t i = 0; chunk.steps > 0 && i < group.rows; ++i) {
    group.ahead.list.add_rows(array.at(group, i, lowest), chunk.steps, array.width, std::abs(array.step_stride));
  }
}

void Pass::gather_states(const RowGroup& group, std::span<const Sequence> from, float* records) const {
  for (std::int64_t i = 0; i < group.rows; ++i) std::fill_n(states_of(records, i), state_floats, 0.0F);
  for (int i = 0; i < r.states(); ++i) {
    move({from[i].at(group), from[i].row_stride, records + r.state_offset(i), r.stride, group.rows, r.units});
  }
}

void Pass::scatter_states(const RowGroup& group, const float* records, std::span<const Sequence> to) const {
  for (int i = 0; i < r.states(); ++i) {
    move({records + r.state_offset(i), r.stride, to[i].at(group), to[i].row_stride, group.rows, r.units});
  }
}

std::string step_name(const graph::Node& node, const Recurrence& recurrence) {
  return fmt::format("{} {} to {}", node.get<graph::CompositeSpec>().name, node.operands[kInput]->shape(),
                     recurrence.units);
}

}  // namespace kerata::backends::cpu::recurrent
