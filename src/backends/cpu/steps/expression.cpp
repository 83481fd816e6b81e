#include "backends/cpu/steps/expression.h"

#include <unordered_map>

namespace kerata::backends::cpu {

using graph::Op;

class Expression::Builder {
 public:
  Builder(Expression& expression, StepBuilder& step, const Group& group)
      : expression_(&expression), step_(&step), sole_users_(sole_users(group)) {}

  int add_given(const graph::Value& node) { return numbers_[node] = add_value(Kind::Input); }

  // An op whose only user can compute it in the same pass is left to that user: a store and a load are saved.
  void add_op(const graph::Value& node) {
    if (const auto pair = pairs_.find(node); pair != pairs_.end()) {
      const auto& [function, operands] = pair->second;
      numbers_[node] = emit(function, {number_of(operands[0]), number_of(operands[1]), number_of(operands[2])});
      return;
    }
    if (const graph::Value user = sole_users_[node];
        user && node->dtype() == DType::Float32 && !pairs_.contains(user)) {
      const int position = without_reshapes(user->operands[0]) == node ? 0 : 1;
      if (const simd::Function function = simd::operation_pair(node->op, user->op, position)) {
        pairs_[user] = {function, {node->operands.front(), node->operands.back(), user->operands[1 - position]}};
        return;
      }
    }
    std::vector<int> operands;
    for (const graph::Value& operand : node->operands) operands.push_back(number_of(operand));
    const DType from = node->operands.back()->dtype();
    numbers_[node] = emit(simd::operation(node->op, from, node->dtype()), operands);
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
      if (values_[number].kind == Kind::Input && outputs.size() > 1) number = copy_of(number);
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

  void keep(int number) { values_[number].kept = true; }

  void assign_registers() {
    constexpr std::int64_t kGranuleBytes = simd::kGranule * 4, kRegisterBytes = kBlock * 4 + kGranuleBytes;
    std::vector<std::int64_t>& registers = expression_->register_of_;
    std::vector<std::int64_t> unused;
    for (const ValueInfo& value : values_) {
      const bool shares = value.kind == Kind::Computed && !value.kept;
      registers.push_back(shares ? 0
                                 : step_->reserve_scratch(value.kind == Kind::Scalar ? kGranuleBytes : kRegisterBytes));
    }
    for (int i = 0; i < std::ssize(expression_->instructions_); ++i) {
      const simd::Instruction& instruction = expression_->instructions_[i];
      for (const int operand : instruction.operands) {
        ValueInfo& value = values_[operand];
        if (value.kind != Kind::Computed || value.kept || value.last_use != i) continue;
        unused.push_back(registers[operand]);
        value.last_use = -1;
      }
      if (values_[instruction.result].kept) continue;
      if (unused.empty()) unused.push_back(step_->reserve_scratch(kRegisterBytes));
      registers[instruction.result] = unused.back();
      unused.pop_back();
    }
  }

 private:
  enum class Kind { Scalar, Input, Computed };
  struct ValueInfo {
    Kind kind = Kind::Computed;
    int made = -1, last_use = -1;  // Instructions.
    bool kept = false;             // Until the block's end.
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
    return instruction.result;
  }

  int copy_of(int number) { return emit(simd::conversion(DType::UInt32, DType::UInt32), {number}); }

  void add_stream(Place place, const graph::Value& value) {
    if (value->type.bytes() > kCachedBytes) expression_->streams_.push_back({place, value->type.bytes() / 4});
  }

  int add_load(const graph::Value& value) {
    const View view = step_->lowering().view(value).collapsed();
    const bool indices = view.slot == kIndices;
    Load load{.place = {view.slot}, .contiguous = view.is_contiguous() && size_of(value->dtype()) == 4};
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

    // The gates of a recurrent cell are such slices of a matrix.
    if (const std::int64_t width = load.walk.sizes.back();
        load.walk.has_plain_rows() && load.walk.sizes.size() == 2 && width >= kBlock / 4 && kBlock % width == 0) {
      expression_->block_ = std::min(expression_->block_, width);
    }

    const bool scalar = view.sizes.size() == 1 && (view.strides[0] == 0 || view.sizes[0] == 1);
    load.value = add_value(scalar ? Kind::Scalar : Kind::Input);
    (scalar ? expression_->scalars_ : expression_->loads_).push_back(load);
    if (load.contiguous) add_stream({view.slot, view.offset * 4}, value);
    if (view.is_contiguous()) in_order_.emplace_back(load.value, view.slot);
    return indices && value->dtype() != DType::Int32 && value->dtype() != DType::UInt32
               ? emit(simd::conversion(DType::Int32, value->dtype()), {load.value})
               : load.value;
  }

  // An instruction can write straight over an input that no later one reads. Where a state array is read later, its
  // next value waits in a register, so that it can still be updated in place.
  void add_store(const graph::Value& output, int number) {
    keep(number);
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
  std::unordered_map<graph::Value, graph::Value> sole_users_;
  std::unordered_map<graph::Value, int> numbers_;
  std::unordered_map<graph::Value, std::pair<simd::Function, graph::Values>> pairs_;  // By their second ops.
  std::vector<ValueInfo> values_;
  std::vector<std::pair<int, Slot>> in_order_;
};

Expression::Expression(StepBuilder& step, const Group& group, std::optional<std::int64_t> most_ranges) {
  Builder builder(*this, step, group);
  const bool yields = group.anchor && group.anchor->op == Op::Reduce;
  if (group.anchor && !yields) given_ = builder.add_given(group.anchor);
  graph::Values sums, stored = group.outputs;
  for (const graph::Value& node : group.members) {
    if (node->op == Op::Reduce) {
      sums.push_back(node);
      std::erase(stored, node);
      continue;
    }
    builder.add_op(node);
    step.count_flops(static_cast<double>(node->shape().elements()));
  }
  if (yields) {
    yielded_ = builder.block_of(group.anchor->operands[0]);
    builder.keep(yielded_);
  } else {
    const std::int64_t ranges = step.lowering().threads() * Frame::kRangesPerThread;
    for (const graph::Value& sum : sums) builder.add_sum(sum, std::min(ranges, most_ranges.value_or(ranges)));
    builder.add_stores(stored);
  }
  builder.assign_registers();
  tables_ = step.reserve_scratch(static_cast<std::int64_t>(register_of_.size() * sizeof(std::byte*) +
                                                           loads_.size() * sizeof(Evaluator::Contents)));
}

void Expression::add_up_ranges(const Frame& frame, std::int64_t ranges) const {
  for (const Sum& sum : sums_) {
    std::fill_n(frame.at<float>(sum.total), sum.columns, 0.0F);
    add_.columns(frame.at(sum.by_range), ranges, sum.columns, frame.at(sum.total));
  }
}

void Expression::renumber_slots(const std::function<Slot(Slot)>& number_of) {
  const auto renumber = [&](Place& place) { place.slot = place.slot == kIndices ? kIndices : number_of(place.slot); };
  for (Load& scalar : scalars_) renumber(scalar.place);
  for (Load& load : loads_) renumber(load.place);
  for (Store& store : stores_) renumber(store.place);
  for (Stream& stream : streams_) renumber(stream.place);
  for (Sum& sum : sums_) {
    renumber(sum.total);
    renumber(sum.by_range);
  }
}

}  // namespace kerata::backends::cpu
