#include "backends/cpu/steps/expression.h"

#include <unordered_map>

#include "backends/cpu/steps/instruction_choice.h"

namespace kerata::backends::cpu {

using graph::Op;

class Expression::Builder {
 public:
  Builder(Expression& expression, StepBuilder& step) : expression_(&expression), step_(&step) {}

  int add_given(const graph::Value& node) { return numbers_[node] = add_value(Kind::Input); }

  void add_instruction(const ChosenInstruction& chosen) {
    std::vector<int> operands;
    operands.reserve(chosen.operands.size());
    for (const graph::Value& operand : chosen.operands) operands.push_back(number_of(operand));
    numbers_[chosen.node] = emit(chosen.function, operands);
    for (std::size_t i = 0; i < chosen.other_results.size(); ++i) {
      const int number = add_value(Kind::Computed);
      values_[number].made = values_[numbers_[chosen.node]].made;
      numbers_[chosen.other_results[i]] = expression_->instructions_.back().other_results[i] = number;
    }
    expression_->cost_ += (chosen.ops - 1) / 2;
    ops_ += chosen.ops;
    if (chosen.ops > std::max(most_ops_, 1)) {
      most_ops_ = chosen.ops;
      longest_ = expression_->instructions_.size() - 1;
    }
  }

  // Anything that is not computed here is loaded.
  int number_of(const graph::Value& value) {
    const graph::Value& source = without_reshapes(value);
    const auto known = numbers_.find(source);
    if (known != numbers_.end()) return known->second;
    const int number = add_load(source);
    return numbers_[source] = number;
  }

  // A number whose register holds a whole block, which a scalar's does not.
  int block_of(const graph::Value& value) {
    const int number = number_of(value);
    return values_[number].kind == Kind::Scalar ? copy_of(number) : number;
  }

  void add_stores(const graph::Values& outputs) {
    std::vector<int> numbers;
    for (const graph::Value& output : outputs) numbers.push_back(block_of(output));
    // Other stores may overwrite the memory that an input stands in.
    for (int& number : numbers) {
      if (values_[number].kind == Kind::Input && number != expression_->given_ && outputs.size() > 1)
        number = copy_of(number);
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) add_store(outputs[i], numbers[i]);
  }

  // A store may overwrite what was loaded before it is added.
  void add_sum(const graph::Value& sum, std::int64_t ranges) {
    int number = block_of(sum->operands[0]);
    if (values_[number].kind == Kind::Input && number != expression_->given_) number = copy_of(number);
    keep(number);
    expression_->sums_.push_back(
        {number, sum->shape().elements(), step_->write(sum), step_->write_bytes(ranges * sum->type.bytes())});
  }

  // After the stores, since it reads one of them, unless an earlier step has stored its terms.
  void add_moments(const graph::Value& node, std::int64_t ranges) {
    const Place terms = step_->lowering().contiguous(node->operands[0]);
    const auto holds_terms = [&](const Store& store) { return store.place.slot == terms.slot; };
    if (std::ranges::none_of(expression_->stores_, holds_terms)) step_->read(node->operands[0]);
    expression_->moments_.emplace_back(*step_, node, terms, ranges);
    expression_->cost_ += 2;
  }

  void keep(int number) { values_[number].kept = true; }

  void choose_fetching_instruction() {
    if (2 * most_ops_ <= ops_) return;
    expression_->instructions_[longest_].fetched = expression_->fetched_ = static_cast<int>(values_.size());
  }

  void assign_registers() {
    constexpr std::int64_t kGranuleBytes = simd::kGranule * 4, kRegisterBytes = kBlock * 4 + kGranuleBytes;
    std::vector<std::int64_t>& registers = expression_->register_of_;
    std::vector<std::int64_t> unused;
    for (const ValueInfo& value : values_) {
      const bool shares = value.kind == Kind::Computed && !value.kept;
      const std::int64_t bytes = value.kind == Kind::Scalar ? kGranuleBytes : kRegisterBytes + value.period * 4;
      registers.push_back(shares ? 0 : step_->reserve_scratch(bytes));
    }
    for (int i = 0; i < std::ssize(expression_->instructions_); ++i) {
      const simd::Instruction& instruction = expression_->instructions_[i];
      for (const int operand : instruction.operands) {
        ValueInfo& value = values_[operand];
        if (value.kind != Kind::Computed || value.kept || value.last_use != i) continue;
        unused.push_back(registers[operand]);
        value.last_use = -1;
      }
      for (const int result : {instruction.result, instruction.other_results[0], instruction.other_results[1]}) {
        if (result < 0 || values_[result].kept) continue;
        if (unused.empty()) unused.push_back(step_->reserve_scratch(kRegisterBytes));
        registers[result] = unused.back();
        unused.pop_back();
      }
    }
  }

 private:
  enum class Kind { Scalar, Input, Computed };
  struct ValueInfo {
    Kind kind = Kind::Computed;
    int made = -1, last_use = -1;  // Instructions.
    bool kept = false;             // Until the block's end.
    std::int64_t period = 0;       // Of a pattern.
  };

  int add_value(Kind kind) {
    values_.push_back({kind});
    return static_cast<int>(values_.size()) - 1;
  }

  int emit(simd::Function function, const std::vector<int>& operands) {
    const int position = static_cast<int>(expression_->instructions_.size());
    simd::Instruction instruction{function, add_value(Kind::Computed)};
    values_[instruction.result].made = position;
    for (std::size_t i = 0; i < instruction.operands.size(); ++i) {
      const int operand = operands[std::min(i, operands.size() - 1)];
      instruction.operands[i] = operand;
      instruction.steps[i] = values_[operand].kind == Kind::Scalar ? 0 : simd::kGranule;
      values_[operand].last_use = position;
    }
    expression_->instructions_.push_back(instruction);
    ++expression_->cost_;
    return instruction.result;
  }

  int copy_of(int number) { return emit(simd::conversion(DType::UInt32, DType::UInt32), {number}); }

  void add_stream(Place place, const graph::Value& value) {
    constexpr std::int64_t kLeastBytes = 32 << 10;
    if (value->type.bytes() >= kLeastBytes) expression_->streams_.push_back({place, value->type.bytes() / 4});
  }

  static Access access_to(const View& view, const simd::Walk& walk) {
    constexpr std::int64_t kLongestPattern = 1024;
    if (view.is_contiguous()) return size_of(walk.dtype) == 4 ? Access::InOrder : Access::Gathered;
    if (walk.dtype == DType::Bool && !walk.indices && view.strides == graph::Sizes{1, 0}) return Access::Flags;
    const bool has_long_rows =
        walk.has_plain_rows() && walk.sizes.back() >= kBlock / 2 && walk.sizes.back() % simd::kGranule == 0;
    const bool repeats = walk.sizes.size() < view.sizes.size();
    return repeats && walk.period <= kLongestPattern && !has_long_rows ? Access::Pattern : Access::Gathered;
  }

  int add_load(const graph::Value& value) {
    const View view = step_->lowering().view(value).collapsed();
    const bool indices = view.slot == kIndices;
    Load load{.place = {view.slot}};
    if (view.is_contiguous()) {
      step_->read_in_order(value);
    } else {
      step_->read_view(value);
    }
    load.walk = {value->dtype(), indices, view.offset, view.sizes, view.strides};
    if (view.strides.front() == 0 && view.sizes.size() > 1) {
      load.walk.sizes.erase(load.walk.sizes.begin());
      load.walk.strides.erase(load.walk.strides.begin());
    }
    load.walk.period = Shape(load.walk.sizes).elements();
    load.has_plain_rows = load.walk.has_plain_rows();
    load.is_one_row = load.has_plain_rows && load.walk.sizes.size() == 1;
    load.access = access_to(view, load.walk);

    // A wide bias has such rows, and so has a gate of a recurrent cell, which is a slice of a matrix.
    if (const std::int64_t width = load.walk.sizes.back();
        load.access == Access::Gathered && load.has_plain_rows && width >= kBlock / 4 && width % simd::kGranule == 0) {
      expression_->row_width_ = width;
    }

    const bool scalar = view.sizes.size() == 1 && (view.strides[0] == 0 || view.sizes[0] == 1);
    load.value = add_value(scalar ? Kind::Scalar : Kind::Input);
    if (load.access == Access::Pattern) values_[load.value].period = load.walk.period;
    (scalar ? expression_->scalars_ : expression_->loads_).push_back(load);
    expression_->cost_ += scalar ? 0 : 1;
    if (load.access == Access::InOrder) add_stream({view.slot, view.offset * 4}, value);
    if (view.is_contiguous()) in_order_.emplace_back(load.value, view.slot);
    return indices && value->dtype() != DType::Int32 && value->dtype() != DType::UInt32
               ? emit(simd::conversion(DType::Int32, value->dtype()), {load.value})
               : load.value;
  }

  // An instruction can write straight over an input that no later one reads. Where a state array is read later, its
  // next value waits in a register, so that it can still be updated in place.
  void add_store(const graph::Value& output, int number) {
    keep(number);
    const Placements placements = step_->lowering().take_placements(output);
    for (const auto& [target, from, to] : placements.all) {
      const std::int64_t bytes = output->type.bytes() / from.row_length * from.count;
      expression_->column_stores_.push_back({number, step_->write_part(target, bytes), from, to});
    }
    if (!placements.is_needed_whole) return;

    std::vector<Slot> read_later;
    for (const auto& [input, slot] : in_order_) {
      if (values_[input].kind == Kind::Input && values_[input].last_use > values_[number].made)
        read_later.push_back(slot);
    }
    const std::optional<Slot> state = step_->lowering().state_replaced_by(output);
    const bool direct = values_[number].kind == Kind::Computed && size_of(output->dtype()) == 4 &&
                        !(state && std::ranges::count(read_later, *state) > 0);
    const Place place = step_->write(output);
    expression_->stores_.push_back({number, place, output->dtype(), direct});
    if (!state && size_of(output->dtype()) == 4) add_stream(place, output);
    for (const auto& [input, slot] : in_order_) {
      if (!direct || std::ranges::count(read_later, slot) == 0) step_->allow_overwrite(place, {slot});
    }
  }

  Expression* expression_;
  StepBuilder* step_;
  std::unordered_map<graph::Value, int> numbers_;
  std::vector<ValueInfo> values_;
  int ops_ = 0, most_ops_ = 0;
  std::size_t longest_ = 0;  // The instruction with the most ops.
  std::vector<std::pair<int, Slot>> in_order_;
};

Expression::Expression(StepBuilder& step, const Group& group, std::optional<std::int64_t> most_ranges) {
  Builder builder(*this, step);
  const bool yields = group.anchor && group.anchor->op == Op::Reduce;
  if (group.anchor && !yields) given_ = builder.add_given(group.anchor);
  graph::Values totals, stored = group.outputs;
  for (const graph::Value& node : group.members) {
    if (graph::is_elementwise(node->op)) {
      step.count_flops(static_cast<double>(node->shape().elements()));
    } else {
      totals.push_back(node);
      std::erase(stored, node);
    }
  }
  for (const ChosenInstruction& chosen : choose_instructions(step.lowering(), group)) builder.add_instruction(chosen);
  if (yields) {
    yielded_ = builder.block_of(group.anchor->operands[0]);
    builder.keep(yielded_);
  } else {
    const std::int64_t usual = step.lowering().threads() * Frame::kRangesPerThread;
    const std::int64_t ranges = std::min(usual, most_ranges.value_or(usual));
    for (const graph::Value& total : totals) {
      if (total->op == Op::Reduce) builder.add_sum(total, ranges);
    }
    builder.add_stores(stored);
    for (const graph::Value& total : totals) {
      if (total->op == Op::Composite) builder.add_moments(total, ranges);
    }
  }
  builder.assign_registers();
  builder.choose_fetching_instruction();
  tables_ = step.reserve_scratch(static_cast<std::int64_t>(
      (register_of_.size() + streams_.size() + 1) * sizeof(std::byte*) + loads_.size() * sizeof(Evaluator::Contents)));
}

void Expression::add_up_ranges(const Frame& frame, std::int64_t ranges) const {
  for (const Sum& sum : sums_) {
    frame.for_each_range(sum.columns, ranges, simd::kGranule, [&](std::int64_t begin, std::int64_t end, std::byte*) {
      float* totals = frame.at<float>(sum.total) + begin;
      std::fill_n(totals, end - begin, 0.0F);
      add_.some_columns(frame.at<float>(sum.by_range) + begin, ranges, end - begin, totals, sum.columns);
    });
  }
  for (const ColumnMoments& moments : moments_) moments.finish(frame, ranges);
}

void Expression::renumber_slots(const std::function<Slot(Slot)>& number_of) {
  const auto renumber = [&](Place& place) { place.slot = place.slot == kIndices ? kIndices : number_of(place.slot); };
  for (Load& scalar : scalars_) renumber(scalar.place);
  for (Load& load : loads_) renumber(load.place);
  for (Store& store : stores_) renumber(store.place);
  for (ColumnStore& store : column_stores_) renumber(store.place);
  for (Stream& stream : streams_) renumber(stream.place);
  for (Sum& sum : sums_) {
    renumber(sum.total);
    renumber(sum.by_range);
  }
}

}  // namespace kerata::backends::cpu
