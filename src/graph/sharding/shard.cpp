#include "graph/shard.h"
#include <algorithm>
#include <limits>
#include "graph/ops.h"
#include "graph/rebuild.h"
#include "graph/sharding/roles.h"
#include "graph/transform.h"

namespace kerata::graph {
namespace {

double neutral_of(Reduction reduction) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (reduction == Reduction::Max) return -kInfinity;
  if (reduction == Reduction::Min) return kInfinity;
  return reduction == Reduction::Product ? 1 : 0;
}

// Gives each node its whole value and, if that is large and the same on all replicas, this replica's part. The results
// then use only some of them.
class Sharder {
 public:
  Sharder(const Graph& step, const StepParameters& parameters, Sharding sharding, int replicas)
      : step_(step),
        assigned_(parameters.assigned),
        replicas_(replicas),
        varying_(sharding::varying_nodes(step, parameters.common)),
        is_part_(sharding::variables_to_shard(step, parameters, varying_, sharding)) {}

  ShardedGraph build() {
    Graph own = step_;
    for (std::size_t i = 0; i < is_part_.size(); ++i) {
      if (!is_part_[i]) continue;
      const Value& whole = step_.parameters[i];
      own.parameters[i] = parameter(part_type(whole->type, replicas_));
      forms_[*whole] = held(own.parameters[i], whole->type);
    }
    for (const Value& value : nodes_of(step_)) {
      if (!forms_.contains(*value)) forms_[*value] = forms_of(value);
    }
    for (std::size_t i = 0; i < own.results.size(); ++i) {
      const Forms& forms = forms_.at(*step_.results[i]);
      own.results[i] = i < assigned_ && is_part_[i] ? forms.part : forms.whole;
    }
    own.results = summing_once(own.results);
    return {simplify(own), is_part_};
  }

 private:
  // Which form comes first. With Either, both come from a sum over the replicas.
  enum class Origin { Whole, Either, Parts };
  struct Forms {
    Value whole, part{};
    Origin origin = Origin::Whole;
  };

  Forms held(const Value& part, const Type& type) const { return {gathered(part, type), part, Origin::Parts}; }

  Forms forms_of(const Value& value) {
    Origin origin = Origin::Whole;
    Values wholes, parts;
    for (const Value& operand : value->operands) {
      const Forms& forms = forms_.at(*operand);
      origin = std::max(origin, forms.origin);
      wholes.push_back(forms.whole);
      parts.push_back(forms.part);
    }
    if (value->op == Op::Result) return with_own_part(*value, with_operands(value, wholes));
    if (varying_.contains(*value)) {
      const bool is_costly = has_trait(value->op, kProduct) || value->op == Op::Gather || !value->bodies.empty();
      return {origin == Origin::Parts && is_costly ? gathering_for_itself(value) : with_operands(value, wholes)};
    }
    const Value whole = with_operands(value, wholes);
    if (value->op == Op::AllReduce && is_worth_sharding(value->type)) {
      sums_.push_back({whole, reduce_scatter(padded(wholes[0]), replicas_), Origin::Either});
      return sums_.back();
    }
    if (value->op == Op::Reduce && value->shape().rank() == 0 && origin != Origin::Whole &&
        wholes[0]->dtype() == DType::Float32) {
      return {reduced(parts[0], wholes[0]->shape().elements(), value->get<ReduceSpec>().reduction)};
    }
    if (!sharding::keeps_places(*value) || !parts[0]) return with_own_part(*value, whole);
    const Value part =
        value->op == Op::Reshape ? parts[0] : make(value->op, parts, {}, part_type(value->type, replicas_));
    return origin == Origin::Parts ? held(part, value->type) : Forms{whole, part, origin};
  }

  Forms with_own_part(const Node& node, const Value& whole) const {
    if (varying_.contains(node) || has_trait(node.op, kSeveralResults) || !can_be_in_parts(node.shape())) {
      return {whole};
    }
    return {whole, own_part(whole)};
  }

  // A call that gathers the node's weights when the rest of its operands are ready, and frees them when it is done.
  // One gather for both passes would keep every weight whole from the forward pass to the backward one.
  Value gathering_for_itself(const Value& node) const {
    Values arguments, inner;
    Graph body;
    for (const Value& operand : node->operands) {
      const Forms& forms = forms_.at(*operand);
      const bool is_held = forms.origin == Origin::Parts;
      arguments.push_back(is_held ? forms.part : forms.whole);
      const Value& own = body.parameters.emplace_back(parameter(arguments.back()->type));
      inner.push_back(is_held ? gathered(own, operand->type) : own);
    }
    const Value computed = with_operands(node, inner);
    const bool has_several = has_trait(node->op, kSeveralResults);
    body.results = has_several ? results_of(computed) : Values{computed};
    const Value first = call(arguments, std::make_shared<Graph>(std::move(body)))[0];
    return has_several ? first->operands[0] : first;
  }

  // A sum that is needed whole is not also scattered.
  Values summing_once(const Values& results) const {
    NodeSet used;
    for (const Value& value : topological_order(results)) used.insert(*value);
    NodeMap<Value> whole_of;
    for (const Forms& sum : sums_) {
      if (used.contains(*sum.whole)) whole_of[*sum.part] = sum.whole;
    }
    return rebuild(results, {}, [&](const Value& value, Values operands) {
      const Value* whole = whole_of.find(*value);
      if (whole == nullptr) return Values{with_operands(value, std::move(operands))};
      // The operand may have been rebuilt, so the sum is written again. simplify() makes the two one.
      Value term = operands[0];
      while (term->type != (*whole)->type) term = term->operands[0];
      return Values{own_part(all_reduce(term))};
    });
  }

  Value padded(const Value& whole) const {
    const std::int64_t size = whole->shape().elements();
    return pad(reshape(whole, {size}), {{0}, {share_of(size, replicas_) * replicas_ - size}, {0}});
  }

  Value first_place(std::int64_t size) const {
    return convert(replica_id(), DType::Int32) * splat(static_cast<double>(size), {DType::Int32, {}});
  }

  Value own_part(const Value& whole) const {
    const Shape shape = part_type(whole->type, replicas_).shape;
    if (whole->op == Op::Broadcast && whole->operands[0]->shape().rank() == 0) {
      return broadcast(whole->operands[0], shape, {});
    }
    return dynamic_slice(padded(whole), {first_place(shape[0])}, shape);
  }

  Value gathered(const Value& part, const Type& type) const {
    return reshape(slice_along(all_gather(part, replicas_), 0, 0, type.shape.elements()), type.shape);
  }

  Value reduced(Value part, std::int64_t elements, Reduction reduction) const {
    if (const Type places{DType::Int32, part->shape()}; places.shape[0] * replicas_ > elements) {
      const Value place = iota(places, 0) + broadcast(first_place(places.shape[0]), places.shape, {});
      const Value is_real = binary(Op::Less, place, splat(static_cast<double>(elements), places));
      part = select(is_real, part, splat(neutral_of(reduction), part->type));
    }
    const Value own = reduce(part, reduction, {0});
    if (reduction == Reduction::Sum) return all_reduce(own);
    return reduce(all_gather(reshape(own, {1}), replicas_), reduction, {0});
  }

  const Graph& step_;
  std::size_t assigned_;
  int replicas_;
  NodeSet varying_;
  std::vector<bool> is_part_;
  NodeMap<Forms> forms_;
  std::vector<Forms> sums_;
};

}  // namespace

ShardedGraph shard(const Graph& step, const StepParameters& parameters, Sharding sharding, int replicas) {
  if (sharding == Sharding::None || replicas == 1) return {step, std::vector<bool>(parameters.variables)};
  return Sharder(sharding::without_update_branches(step, parameters.common), parameters, sharding, replicas).build();
}

}  // namespace kerata::graph
