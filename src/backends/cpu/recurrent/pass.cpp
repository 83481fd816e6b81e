#include "backends/cpu/recurrent/pass.h"

#include "core/format.h"
#include "graph/ops.h"

namespace kerata::backends::cpu::recurrent {
namespace {

// The depth of the products for the weights' gradients. Many more records would not stay in a core's caches.
constexpr std::int64_t kChunkRecords = 128;

Sequence in_loop_order(const View& view, bool has_steps, bool backwards) {
  if (!has_steps) return {view.slot, view.offset, view.strides[0]};
  const std::int64_t stride = view.strides[1], last = (view.sizes[1] - 1) * stride;
  return {view.slot, view.offset + (backwards ? last : 0), view.strides[0], backwards ? -stride : stride};
}

}  // namespace

Pass::Pass(StepBuilder& step, const graph::Node& node, const Recurrence& recurrence)
    : r(recurrence),
      shares(r, step.lowering().threads()),
      weights(step, node, r, shares),
      gates(simd::gates(r.cell)),
      chunk_records(std::clamp<std::int64_t>(kChunkRecords / shares.group_rows, 1, r.steps) * shares.group_rows),
      input(read(step, node.operands[kInput])),
      input_stride(spread_stride(r.features)),
      input_buffer(step.reserve_scratch(chunk_records * input_stride * 4)),
      record_buffer(step.reserve_scratch((chunk_records + shares.group_rows) * r.stride * 4)) {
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
void Pass::gather(const Frame& frame, const Sequence& from, const Chunk& chunk, Strided<float> to,
                  std::int64_t width) const {
  for (std::int64_t i = 0; i < chunk.rows; ++i) {
    move({from.at(frame, chunk.row + i, chunk.step), from.step_stride, to.first + i * to.stride, chunk.rows * to.stride,
          chunk.steps, width});
  }
}

void Pass::scatter(const Frame& frame, Strided<const float> from, const Chunk& chunk, const Sequence& to,
                   std::int64_t width) const {
  for (std::int64_t i = 0; i < chunk.rows; ++i) {
    move({from.first + i * from.stride, chunk.rows * from.stride, to.at(frame, chunk.row + i, chunk.step),
          to.step_stride, chunk.steps, width});
  }
}

void Pass::announce(const Frame& frame, const Sequence& array, const Chunk& chunk, std::int64_t width,
                    Lookahead& ahead) const {
  const std::int64_t lowest = array.step_stride < 0 ? chunk.step + chunk.steps - 1 : chunk.step;
  for (std::int64_t i = 0; chunk.steps > 0 && i < chunk.rows; ++i) {
    ahead.list.add_rows(array.at(frame, chunk.row + i, lowest), chunk.steps, width, std::abs(array.step_stride));
  }
}

void Pass::gather_states(const Frame& frame, std::span<const Sequence> from, const Chunk& chunk, float* records) const {
  for (std::int64_t i = 0; i < chunk.rows; ++i) std::fill_n(states_of(records + i * r.stride), state_floats(), 0.0F);
  for (int i = 0; i < r.states(); ++i) {
    move({from[i].at(frame, chunk.row), from[i].row_stride, records + r.state_section(i) * r.section, r.stride,
          chunk.rows, r.units});
  }
}

void Pass::scatter_states(const Frame& frame, const float* records, const Chunk& chunk,
                          std::span<const Sequence> to) const {
  for (int i = 0; i < r.states(); ++i) {
    move({records + r.state_section(i) * r.section, r.stride, to[i].at(frame, chunk.row), to[i].row_stride, chunk.rows,
          r.units});
  }
}

std::string step_name(const graph::Node& node, const Recurrence& recurrence) {
  return fmt::format("{} {} to {}", node.get<graph::CompositeSpec>().name, node.operands[kInput]->shape(),
                     recurrence.units);
}

}  // namespace kerata::backends::cpu::recurrent
