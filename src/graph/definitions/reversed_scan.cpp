#include <algorithm>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "graph/closure.h"
#include "graph/definitions/rules.h"
#include "graph/transform.h"

namespace kerata::graph::definitions {
namespace {

bool is_costly(const Value& value) {
  return has_trait(value->op, kProduct) || is_collective(value->op) || value->op == Op::Result;
}

// The gradient of a composite's plain form reads the values inside it, so those must be within reach to be kept.
Graph with_plain_forms(const Graph& body) {
  const auto has_own_gradient = [](const Node& node) { return node.op == Op::Call || node.bodies.size() == 2; };
  return {body.parameters, inline_calls(body.results, has_own_gradient)};
}

// Moves the terms of `sum` that are a weight's gradient, rows transposed by rows, to `products`, and gives the rest, or
// null. One tall product after the loop is faster than a thin one, and an addition, in each iteration.
Value set_products_aside(const Value& sum, Values& products, int depth = 10) {
  if (sum->op == Op::Dot && sum->shape().rank() == 2 && sum->get<DotSpec>() == DotSpec{true, false}) {
    products.push_back(sum);
    return nullptr;
  }
  if (sum->op != Op::Add || depth == 0) return sum;  // Sums that share terms would take exponential time.
  const Value first = set_products_aside(sum->operands[0], products, depth - 1);
  const Value second = set_products_aside(sum->operands[1], products, depth - 1);
  return first && second ? with_operands(sum, {first, second}) : first ? first : second;
}

// A table's gradient is a few rows among zeros. Added to the sum where they lie, they cost those rows and not the
// table.
Value added_in_place(const Value& sum, const Value& term, int depth = 4) {
  const Values& in = term->operands;
  if (term->op == Op::Scatter && term->get<Combine>() == Combine::Add && splat_value(in[0]) == 0.0) {
    return scatter(sum, in[1], in[2], Combine::Add);
  }
  if (term->op != Op::Add || depth == 0) return sum + term;
  return added_in_place(added_in_place(sum, in[0], depth - 1), in[1], depth - 1);
}

// Builds the reversed scan that is a scan's gradient. The forward scan keeps each iteration's carries and costly
// values; the rest is computed again from those.
class ReversedScan {
 public:
  explicit ReversedScan(const Value& loop)
      : loop_(loop), spec_(loop->get<ScanSpec>()), body_(with_plain_forms(*loop->bodies[0])) {}

  Values gradients(const Values& result_gradients, const Wanted& wanted) {
    // A carry's gradient is needed by the iteration before, whether or not the caller wants it.
    const Wanted reached = reached_parameters(body_, result_gradients, spec_.carries);
    Wanted is_carried(spec_.carries);
    std::vector<int> places;
    Values parameters;
    for (int i = 0; i < std::ssize(wanted); ++i) {
      if (i < spec_.carries) is_carried[i] = reached[i] || result_gradients[i];
      if (i < spec_.carries ? !is_carried[i] : !(wanted[i] && reached[i])) continue;
      places.push_back(i);
      parameters.push_back(body_.parameters[i]);
    }
    const Values body_gradients = differentiate_body(result_gradients, is_carried, parameters);

    // The gradients of carries are carried, and those of inputs stacked. That of a value that no iteration changes
    // is a sum over the iterations.
    std::vector<Total> totals;
    for (std::size_t i = 0; i < places.size(); ++i) {
      Total& total = totals.emplace_back();
      if (places[i] < spec_.carries) {
        total.carried = add_carried(body_gradients[i]);
      } else if (places[i] < spec_.carries + spec_.inputs) {
        total.stacked = body_gradients[i];
      } else if (const Value rest = set_products_aside(body_gradients[i], total.products)) {
        total.carried = add_carried(added_in_place(carry(splat(0, rest->type)), rest));
      }
    }
    const Values sums = run(totals);
    Values found(wanted.size());
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (wanted[places[i]]) found[places[i]] = sums[i];
    }
    return found;
  }

 private:
  // How one operand's gradient comes out of the loop.
  struct Total {
    std::optional<std::size_t> carried;  // Its place among the carries.
    Value stacked;
    Values products;
  };

  std::size_t add_carried(const Value& next) {
    next_carries_.push_back(next);
    return next_carries_.size() - 1;
  }

  // Builds the loop, and gives each total's value.
  Values run(const std::vector<Total>& totals) {
    Values next = next_carries_;
    std::unordered_map<Value, std::size_t> output_places;
    const auto add_output = [&](const Value& value) {
      if (output_places.emplace(value, next.size()).second) next.push_back(value);
    };
    for (const Total& total : totals) {
      if (total.stacked) add_output(total.stacked);
      for (const Value& product : total.products) std::ranges::for_each(product->operands, add_output);
    }
    next = read_forward_values(next);
    const Values results =
        close_scan(initial_, inputs_, {joined(carries_, slices_), next}, since_, spec_.length, !spec_.reverse);

    const auto stacked = [&](const Value& value) {
      const std::size_t place = output_places.at(value);
      const auto slice = std::ranges::find(slices_, next[place]);  // One that the loop only copies is stacked already.
      return slice == slices_.end() ? results[place] : inputs_[slice - slices_.begin()];
    };
    const auto tall = [&](const Value& rows) {
      return reshape(stacked(rows), rows->shape().with(0, spec_.length * rows->shape()[0]));
    };
    Values values;
    for (const Total& total : totals) {
      Value sum = total.carried ? results[*total.carried] : total.stacked ? stacked(total.stacked) : nullptr;
      for (const Value& product : total.products) {
        const Value term = dot(tall(product->operands[0]), tall(product->operands[1]), product->get<DotSpec>());
        sum = sum ? sum + term : term;
      }
      values.push_back(sum);
    }
    return values;
  }

  Value carry(const Value& initial) {
    initial_.push_back(initial);
    return carries_.emplace_back(parameter(initial->type));
  }

  Value slice_of(const Value& input) {
    inputs_.push_back(input);
    return slices_.emplace_back(parameter({input->dtype(), input->shape().slice(1)}));
  }

  Values differentiate_body(const Values& result_gradients, const Wanted& is_carried, const Values& parameters) {
    Values outputs;
    Values output_gradients;
    for (int i = 0; i < std::ssize(body_.results); ++i) {
      const Value& result = body_.results[i];
      const Value& g = result_gradients[i];
      if (i < spec_.carries ? !is_carried[i] : !g) continue;
      outputs.push_back(result);
      output_gradients.push_back(i < spec_.carries ? carry(g ? g : zero_gradient(result)) : slice_of(g));
    }
    return backpropagate(outputs, output_gradients, parameters);
  }

  // `backward`, reading what it needs of the forward body from the forward scan's operands and extra outputs.
  Values read_forward_values(const Values& backward) {
    std::unordered_set<Value> keepable(body_.parameters.begin(), body_.parameters.begin() + spec_.carries);
    for (const Value& value : topological_order(body_.results)) {
      // Keeping a product's sum with its input spares the reversed scan from reading both.
      if (is_costly(value) || (value->op == Op::Add && std::ranges::any_of(value->operands, is_costly)))
        keepable.insert(value);
    }
    std::unordered_set<Value> needed(backward.begin(), backward.end());
    const Values order = topological_order(backward);
    Values from;
    for (auto value = order.rbegin(); value != order.rend(); ++value) {
      if (!needed.contains(*value)) continue;
      // A composite's own gradient reads its results through nodes of its own.
      if (keepable.contains(*value) || ((*value)->op == Op::Result && (*value)->operands[0]->serial < since_)) {
        from.push_back(*value);
      } else {
        needed.insert((*value)->operands.begin(), (*value)->operands.end());
      }
    }

    Graph keeping = body_;
    keeping.results.insert(keeping.results.end(), from.begin(), from.end());
    const Values results = scan(loop_->operands, std::make_shared<Graph>(std::move(keeping)), spec_);
    Values to;
    for (std::size_t i = body_.results.size(); i < results.size(); ++i) to.push_back(slice_of(results[i]));
    for (int i = spec_.carries; i < std::ssize(body_.parameters); ++i) {
      if (!needed.contains(body_.parameters[i])) continue;
      from.push_back(body_.parameters[i]);
      to.push_back(i < spec_.carries + spec_.inputs ? slice_of(loop_->operands[i]) : loop_->operands[i]);
    }
    return substitute(backward, from, to);
  }

  Value loop_;
  const ScanSpec& spec_;
  Graph body_;
  Serial since_ = next_serial();
  Values initial_, carries_;  // Of the reversed scan, as operands and as its body sees them.
  Values inputs_, slices_;
  Values next_carries_;
};

}  // namespace

Values reversed_scan(const Value& loop, const Values& result_gradients, const Wanted& wanted) {
  return ReversedScan(loop).gradients(result_gradients, wanted);
}

}  // namespace kerata::graph::definitions
