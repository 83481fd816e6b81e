#include "backends/cpu/steps/instruction_choice.h"

#include <cmath>

#include "backends/cpu/simd/formulas.h"
#include "graph/ops.h"

namespace kerata::backends::cpu {
namespace {

using graph::Op;

class InstructionChooser {
 public:
  InstructionChooser(Lowering& lowering, const Group& group) : lowering_(&lowering), group_(&group) {
    for (const graph::Value& member : group.members) {
      if (graph::is_elementwise(member->op)) members_[member.get()] = {};
    }
    for (const graph::Value& node : group.nodes()) {
      for (const graph::Value& operand : node->operands) {
        if (Member* member = find(operand)) {
          ++member->uses;
          member->is_needed |= !graph::is_elementwise(node->op);
        }
      }
    }
    for (const graph::Value& output : group.outputs) {
      if (Member* member = find(output)) member->is_needed = true;
    }
  }

  // From the last member to the first, so that it is known by then whether a user has taken one in.
  std::vector<ChosenInstruction> choose() {
    std::vector<ChosenInstruction> chosen;
    for (auto node = group_->members.rbegin(); node != group_->members.rend(); ++node) {
      if (const Member* member = find(*node); member == nullptr || !member->is_needed) continue;
      const ChosenInstruction& instruction = chosen.emplace_back(longest_for(*node));
      for (const graph::Value& operand : instruction.operands) {
        if (Member* member = find(operand)) member->is_needed = true;
      }
      for (const graph::Value& result : instruction.other_results) find(result)->is_needed = false;
    }
    std::ranges::reverse(chosen);
    return chosen;
  }

 private:
  struct Member {
    int uses = 0;
    bool is_needed = false;  // In a register or in memory.
  };
  // The value of each term, once it is known.
  using Binding = std::array<const graph::Value*, simd::Formula().terms.size()>;

  Member* find(const graph::Value& value) {
    const auto found = members_.find(without_reshapes(value).get());
    return found == members_.end() ? nullptr : &found->second;
  }

  ChosenInstruction longest_for(const graph::Value& node) {
    const std::span<const simd::Formula> formulas = simd::formulas();
    ChosenInstruction best{node, nullptr, node->operands, 0};
    for (std::size_t i = 0; i < formulas.size(); ++i) {
      const simd::Formula& formula = formulas[i];
      if (formula.ops <= best.ops || formula.terms[formula.size - 1].op != node->op) continue;
      Binding bound{};
      if (!match(formula, formula.size - 1, node, bound)) continue;
      best = {node, simd::formula_function(i), graph::Values(formula.parameters), formula.ops,
              graph::Values(formula.other_results)};
      for (int term = 0; term < formula.size; ++term) {
        if (term < formula.parameters) best.operands[term] = *bound[term];
        if (const int other = formula.terms[term].other_result; other >= 0) best.other_results[other] = *bound[term];
      }
    }
    if (best.ops > 0) return best;
    return {node, simd::operation(node->op, node->operands.back()->dtype(), node->dtype()), node->operands};
  }

  bool match(const simd::Formula& formula, int index, const graph::Value& value, Binding& bound) {
    const graph::Value& node = without_reshapes(value);
    const simd::Formula::Term& term = formula.terms[index];
    if (bound[index] != nullptr) return *bound[index] == node;
    if (node->dtype() != term.dtype) return false;
    bound[index] = &node;
    if (term.op == Op::Parameter) return !term.is_scalar || is_scalar(node);
    if (term.op == Op::Constant) {
      const std::optional<double> number = graph::splat_value(node);
      return number == term.number && std::signbit(*number) == std::signbit(term.number);
    }
    if (node->op != term.op || (index != formula.size - 1 && !can_take_in(node, term))) return false;

    const auto match_operands = [&](int swapped) {
      for (int i = 0; i < term.arity; ++i) {
        if (!match(formula, term.operands[i], node->operands[i ^ swapped], bound)) return false;
      }
      return true;
    };
    if (term.op != Op::Add && term.op != Op::Multiply && term.op != Op::Xor) return match_operands(0);
    const Binding before = bound;
    if (match_operands(0)) return true;
    bound = before;
    return match_operands(1);
  }

  bool can_take_in(const graph::Value& node, const simd::Formula::Term& term) {
    const Member* member = find(node);
    if (member == nullptr || (member->is_needed && term.other_result < 0)) return false;
    // Taking off a mean costs each user less than a store and a load would.
    return member->uses == term.uses || (node->op == Op::Subtract && node->operands[1]->op == Op::Broadcast);
  }

  bool is_scalar(const graph::Value& node) {
    if (node == group_->anchor || find(node) != nullptr) return false;
    const View view = lowering_->view(node).collapsed();
    return view.sizes.size() == 1 && (view.strides[0] == 0 || view.sizes[0] == 1);
  }

  Lowering* lowering_;
  const Group* group_;
  std::unordered_map<const graph::Node*, Member> members_;
};

}  // namespace

std::vector<ChosenInstruction> choose_instructions(Lowering& lowering, const Group& group) {
  return InstructionChooser(lowering, group).choose();
}

}  // namespace kerata::backends::cpu
