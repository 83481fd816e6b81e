#include <unordered_set>

#include "graph/gradient.h"
#include "graph/gradient_rules.h"
#include "graph/ops.h"
#include "graph/transform.h"

namespace kerata::graph {
namespace {

bool is_costly(const Value& value) {
  return value->op == Op::Dot || value->op == Op::Conv || value->op == Op::ConvInputGrad ||
         value->op == Op::ConvKernelGrad || value->op == Op::AllReduce || value->op == Op::Result;
}

// Builds the reversed scan that is a scan's gradient. The forward scan keeps each iteration's carries and costly
// values; the rest is computed again from those.
class ReversedScan {
 public:
  explicit ReversedScan(const Value& loop) : loop_(loop), spec_(loop->get<ScanSpec>()), body_(*spec_.body) {}

  Values gradients(const Values& result_gradients, const std::vector<bool>& wanted) {
    // A carry's gradient is needed by the iteration before, whether or not the caller wants it.
    std::vector<int> places;
    Values parameters;
    for (int i = 0; i < std::ssize(wanted); ++i) {
      if (body_.parameters[i]->dtype() != DType::Float32 || (i >= spec_.carries && !wanted[i])) continue;
      places.push_back(i);
      parameters.push_back(body_.parameters[i]);
    }
    const Values body_gradients = differentiate_body(result_gradients, parameters);

    // The gradients of carries and of loop-invariant values are carried; those of inputs are stacked.
    Values next;
    Values stacked;
    std::vector<int> carried_places;
    std::vector<int> stacked_places;
    for (std::size_t i = 0; i < places.size(); ++i) {
      const bool is_carry = places[i] < spec_.carries;
      const bool is_input = !is_carry && places[i] < spec_.carries + spec_.inputs;
      (is_input ? stacked_places : carried_places).push_back(places[i]);
      if (is_input) {
        stacked.push_back(body_gradients[i]);
      } else {
        next.push_back(is_carry ? body_gradients[i] : carry(splat(0, parameters[i]->type)) + body_gradients[i]);
      }
    }
    next.insert(next.end(), stacked.begin(), stacked.end());
    carried_places.insert(carried_places.end(), stacked_places.begin(), stacked_places.end());

    next = read_forward_values(next);
    const Values results = close_scan(initial_, inputs_, carries_, slices_, next, spec_.length, !spec_.reverse);
    Values found(wanted.size());
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (wanted[carried_places[i]]) found[carried_places[i]] = results[i];
    }
    return found;
  }

 private:
  Value carry(const Value& initial) {
    initial_.push_back(initial);
    return carries_.emplace_back(parameter(initial->type));
  }

  Value slice_of(const Value& input) {
    inputs_.push_back(input);
    return slices_.emplace_back(parameter({input->dtype(), input->shape().slice(1)}));
  }

  Values differentiate_body(const Values& result_gradients, const Values& parameters) {
    Values outputs;
    Values output_gradients;
    for (int i = 0; i < std::ssize(body_.results); ++i) {
      const Value& result = body_.results[i];
      const Value& g = result_gradients[i];
      if (result->dtype() != DType::Float32 || (i >= spec_.carries && !g)) continue;
      outputs.push_back(result);
      output_gradients.push_back(i < spec_.carries ? carry(g ? g : splat(0, result->type)) : slice_of(g));
    }
    return backpropagate(outputs, output_gradients, parameters);
  }

  // `backward`, reading what it needs of the forward body from the forward scan's operands and extra outputs.
  Values read_forward_values(const Values& backward) {
    std::unordered_set<Value> keepable(body_.parameters.begin(), body_.parameters.begin() + spec_.carries);
    for (const Value& value : topological_order(body_.results)) {
      if (is_costly(value)) keepable.insert(value);
    }
    std::unordered_set<Value> needed(backward.begin(), backward.end());
    const Values order = topological_order(backward);
    Values from;
    for (auto value = order.rbegin(); value != order.rend(); ++value) {
      if (!needed.contains(*value)) continue;
      if (keepable.contains(*value)) {
        from.push_back(*value);
      } else {
        needed.insert((*value)->operands.begin(), (*value)->operands.end());
      }
    }

    Graph keeping = body_;
    keeping.results.insert(keeping.results.end(), from.begin(), from.end());
    ScanSpec spec = spec_;
    spec.body = std::make_shared<Graph>(std::move(keeping));
    const Values results = scan(loop_->operands, std::move(spec));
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
  const Graph& body_;
  Values initial_, carries_;  // Of the reversed scan, as operands and as its body sees them.
  Values inputs_, slices_;
};

}  // namespace

Values scan_gradients(const Value& loop, const Values& result_gradients, const std::vector<bool>& wanted) {
  return ReversedScan(loop).gradients(result_gradients, wanted);
}

}  // namespace kerata::graph
