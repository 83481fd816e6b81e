// Takes a few rows at a time, a tile, through stages. A stage is elementwise ops on equally many elements, and then
// perhaps a reduction of each row. What only later stages need is never stored whole: each worker has one tile of it.

#include "backends/cpu/steps/row_kernel.h"

#include <numeric>
#include <unordered_set>

#include "backends/cpu/compiler/row_layout.h"
#include "backends/cpu/steps/expression.h"
#include "backends/cpu/steps/row_arrays.h"
#include "core/format.h"
#include "graph/ops.h"

namespace kerata::backends::cpu {
namespace {

bool adds_up_rows(const graph::Value& member) { return member->op == graph::Op::Reduce && !is_row_reduction(*member); }

// Each has its reduction as the anchor, and as outputs the members that it, a later stage or another group reads.
std::vector<Group> split_into_stages(const Group& group) {
  std::vector<Group> stages;
  std::unordered_map<const graph::Node*, std::size_t> stage_of;
  std::unordered_set<const graph::Node*> stored;
  for (const graph::Value& output : group.outputs) stored.insert(output.get());
  for (const graph::Value& node : group.members) {
    if (stages.empty() || stages.back().anchor || extent_of(*stages.back().members.back()) != extent_of(*node)) {
      stages.emplace_back();
    }
    const bool reduces = is_row_reduction(*node);
    (reduces ? stages.back().anchor : stages.back().members.emplace_back()) = node;
    for (const graph::Value& operand : node->operands) {
      const auto maker = stage_of.find(under_views(operand));
      if (maker != stage_of.end() && (reduces || maker->second != stages.size())) stored.insert(maker->first);
    }
    stage_of[node.get()] = stages.size();
  }
  for (Group& stage : stages) {
    std::ranges::copy_if(stage.members, std::back_inserter(stage.outputs),
                         [&](const graph::Value& member) { return stored.contains(member.get()); });
  }
  return stages;
}

// Instructions work in place only on whole granules, so a tile is made of those, and if it can be, its column too.
std::int64_t rows_in_tile(std::int64_t width) {
  constexpr std::int64_t kTileElements = 2048;
  const std::int64_t rows = std::max<std::int64_t>(kTileElements / width, 1);
  const std::int64_t unit = rows >= simd::kGranule ? simd::kGranule : simd::kGranule / std::gcd(width, simd::kGranule);
  return rows >= unit ? rows - rows % unit : rows;
}

class RowStep {
 public:
  RowStep(StepBuilder& step, RowArrays& arrays, const Group& group, std::int64_t rows, std::int64_t width)
      : rows_(rows), tile_rows_(std::min(rows, rows_in_tile(width))) {
    // Each range has sums of its own, which must be few beside their terms.
    constexpr std::int64_t kLeastRowsOfSums = 16;
    range_unit_ = round_up(std::ranges::any_of(group.members, adds_up_rows) ? kLeastRowsOfSums : 1, tile_rows_);
    for (Group& stage : split_into_stages(group)) add_stage(step, arrays, std::move(stage));
    table_ = arrays.lay_out(step, tile_rows_);
    evaluators_ = step.reserve_scratch(static_cast<std::int64_t>(stages_.size() * sizeof(Evaluator)));
  }

  void operator()(const Frame& frame) const {
    const std::int64_t length = frame.range_length(rows_, cost_, range_unit_);
    frame.for_each_range(rows_, cost_, range_unit_, [&](std::int64_t begin, std::int64_t end, std::byte* scratch) {
      const Frame own = table_.frame_in(scratch, frame);
      auto* evaluators = reinterpret_cast<Evaluator*>(scratch + evaluators_);
      for (std::size_t i = 0; i < stages_.size(); ++i) {
        std::construct_at(evaluators + i, stages_[i].expression, own, scratch, begin / length);
        evaluators[i].set_lookahead(tile_rows_ * stages_[i].width);
      }
      for (std::int64_t row = begin; row < end; row += tile_rows_) {
        table_.move_tiles_to(row, scratch);
        run_tile(own, evaluators, row, std::min(tile_rows_, end - row));
      }
    });
    const Frame own = table_.frame_in(frame.workers.scratch, frame);
    for (const Stage& stage : stages_) stage.expression.add_up_ranges(own, divide_up(rows_, length));
  }

 private:
  struct RowReduction {
    simd::Fold fold;
    Place terms, totals;
  };
  struct Stage {
    Expression expression;
    std::int64_t width = 0;
    std::optional<RowReduction> reduction{};
  };

  void add_stage(StepBuilder& step, RowArrays& arrays, Group group) {
    const std::int64_t width = extent_of(*group.nodes().back()) / rows_;
    const graph::Value reduction = std::exchange(group.anchor, nullptr);
    graph::Value terms = reduction ? without_reshapes(reduction->operands[0]) : nullptr;
    if (terms && is_view(*terms) && !step.lowering().view(terms).is_contiguous()) {
      terms = group.outputs.emplace_back(graph::alias(terms));
    }

    Stage& stage = stages_.emplace_back(Expression(step, group, divide_up(rows_, range_unit_)), width);
    cost_ += width * divide_up(stage.expression.cost(), 4);
    stage.expression.renumber_slots([&](Slot slot) { return arrays.use(slot); });
    std::erase_if(group.outputs, adds_up_rows);
    arrays.end_turn(group.outputs);
    stage.expression.fetch_only_if([&](Slot slot) { return arrays.starts_to_stream(slot); });
    if (!reduction) return;

    const auto renumbered = [&](Place place) { return Place{arrays.use(place.slot), place.offset}; };
    stage.reduction = {simd::fold(reduction->get<graph::ReduceSpec>().reduction, reduction->dtype()),
                       renumbered(step.read_in_order(terms)), renumbered(step.write(reduction))};
    arrays.end_turn({reduction});
    step.count_flops(static_cast<double>(width * rows_));
    cost_ += width;
  }

  void run_tile(const Frame& frame, Evaluator* evaluators, std::int64_t first, std::int64_t rows) const {
    for (std::int64_t i = 0; i < std::ssize(stages_); ++i) {
      const Stage& stage = stages_[i];
      evaluators[i].run(first * stage.width, rows * stage.width);
      if (stage.reduction) reduce(frame, *stage.reduction, first, rows, stage.width);
    }
  }

  // A long row is folded block by block, which gathers less rounding error.
  static void reduce(const Frame& frame, const RowReduction& reduction, std::int64_t first, std::int64_t rows,
                     std::int64_t width) {
    const std::uint32_t* terms = frame.at<std::uint32_t>(reduction.terms) + first * width;
    std::uint32_t* totals = frame.at<std::uint32_t>(reduction.totals) + first;
    std::fill_n(totals, rows, reduction.fold.identity);
    if (width <= Expression::kBlock) return reduction.fold.rows(terms, rows, width, totals);
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t at = 0; at < width; at += Expression::kBlock) {
        reduction.fold.rows(terms + row * width + at, 1, std::min(Expression::kBlock, width - at), totals + row);
      }
    }
  }

  std::int64_t rows_, tile_rows_, range_unit_ = 1;
  std::int64_t cost_ = 0;  // Of a row.
  std::vector<Stage> stages_;
  AddressTable table_;
  std::int64_t evaluators_ = 0;  // In the scratch.
};

void lower_along_rows(Lowering& lowering, const Group& group) {
  std::int64_t rows = 0, reductions = 0;
  const graph::Node* widest = group.members.front().get();
  for (const graph::Value& member : group.members) {
    if (!adds_up_rows(member)) rows = std::gcd(rows, member->shape().elements());
    if (member->op == graph::Op::Reduce) ++reductions;
    if (extent_of(*member) > extent_of(*widest)) widest = member.get();
  }
  const std::int64_t width = extent_of(*widest) / rows;
  StepBuilder step(lowering, fmt::format("rows ({}, {}) with {} reductions and {} ops", rows, width, reductions,
                                         std::ssize(group.members) - reductions));
  RowArrays arrays(lowering, group, rows);
  step.finish(RowStep(step, arrays, group, rows, width));
  arrays.correct(lowering.steps.back());
}

}  // namespace

const Kernel kRowKernel{.lower = lower_along_rows};

}  // namespace kerata::backends::cpu
