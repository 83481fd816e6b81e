#include <algorithm>

#include "core/format.h"
#include "graph/closure.h"
#include "graph/ops.h"
#include "graph/transform.h"
#include "kerata/ops.h"
#include "tensor/bodies.h"
#include "tensor/eager.h"
#include "tensor/trace.h"

namespace kerata {
namespace {

constexpr const char* kDisagreement =
    "the replicas take different branches, and one of those sums over the replicas, as BatchNormalization does; "
    "compute the predicate from an all_reduce";

bool is_same_effect(const tensor::Effect& a, const tensor::Effect& b) {
  return a.variable.is(b.variable) && a.fault == b.fault;
}

// What any of the branches changes, once each.
std::vector<tensor::Effect> all_effects(const std::vector<tensor::OpenBody>& branches) {
  std::vector<tensor::Effect> all;
  for (const tensor::OpenBody& branch : branches) {
    for (const tensor::Effect& effect : branch.effects) {
      if (std::ranges::none_of(all, std::bind_front(is_same_effect, effect))) all.push_back(effect);
    }
  }
  return all;
}

// A number takes the type of what the other branches give in its place.
void give_numbers_types(const std::vector<Tensors>& given, std::vector<tensor::OpenBody>& branches) {
  for (std::size_t place = 0; place < given[0].size(); ++place) {
    const auto rank = [&](const Tensors& x) { return std::pair(is_float(x[place].dtype()), !x[place].data().number); };
    const DType dtype = (*std::ranges::max_element(given, {}, rank))[place].dtype();
    for (std::size_t i = 0; i < given.size(); ++i) {
      if (const auto number = given[i][place].data().number)
        branches[i].results[place] = graph::splat(*number, {dtype, {}});
    }
  }
}

// A sum that only some replicas reach would wait for ever. So all take the first one's branch, and the call then fails.
graph::Value agreed_among_replicas(const graph::Value& index, const graph::Bodies& branches) {
  const auto sums = [](const graph::Body& branch) { return communicates(*branch); };
  if (tensor::Trace::current()->surveyed_rows.defined() || std::ranges::none_of(branches, sums)) return index;
  const Tensor own = clip(tensor::from_node(index), 0, branches.size() - 1);
  const Tensor first = all_reduce(where(replica_id() == 0, own, 0));
  tensor::checked_indices(own != first, {.count = 1, .message = kDisagreement});
  return tensor::nodes_of({first})[0];
}

// Adds to each branch's results the masks of its tensors, where any branch has one, and their logits, where all have.
// Gives, for each place, one branch's tensor with the notes that were added.
Tensors add_notes(const std::vector<Tensors>& given, std::vector<tensor::OpenBody>& branches) {
  Tensors noted;
  for (std::size_t place = 0; place < given[0].size(); ++place) {
    const Tensor& first = given[0][place];
    Tensor mask, logits = first.logits();
    for (const Tensors& own : given) {
      if (own[place].mask().defined()) mask = own[place].mask();
      if (!own[place].logits().defined() || own[place].link() != first.link()) logits = {};
    }
    for (std::size_t i = 0; i < given.size(); ++i) {
      const Tensor& own = given[i][place];
      Tensors notes;
      if (mask.defined()) notes.push_back(own.mask().defined() ? own.mask() : ones(mask.shape(), DType::Bool));
      if (logits.defined()) notes.push_back(cast(own.logits(), logits.dtype()));
      branches[i].results = joined(std::move(branches[i].results), tensor::nodes_of(notes));
    }
    noted.push_back(first.with_mask(mask).with_logits(logits, first.link()));
  }
  return noted;
}

Tensors traced_switch(const Tensor& index, const std::vector<std::function<Tensors()>>& functions) {
  const graph::Value chosen = tensor::nodes_of({index})[0];
  const graph::Serial since = graph::next_serial();
  std::vector<Tensors> given;
  std::vector<tensor::OpenBody> branches;
  for (const auto& function : functions) {
    branches.push_back(
        tensor::trace_body([&] { return given.emplace_back(function()); }, tensor::Repeats::Once, since));
    if (given.back().size() == given[0].size()) continue;
    reject("one branch gives {} tensors, and another {}", given[0].size(), given.back().size());
  }
  give_numbers_types(given, branches);
  Tensors noted = add_notes(given, branches);

  const std::vector<tensor::Effect> effects = all_effects(branches);
  std::vector<graph::Graph> open;
  for (const tensor::OpenBody& branch : branches) {
    graph::Values& results = open.emplace_back(graph::Graph{{}, branch.results}).results;
    for (const tensor::Effect& effect : effects) {
      const auto own = std::ranges::find_if(branch.effects, std::bind_front(is_same_effect, effect));
      results.push_back(own == branch.effects.end() ? effect.before : own->after);
    }
  }
  const auto [bodies, captured] = graph::close(open, since, graph::Hoist::Nothing);
  graph::Values results = graph::cond(agreed_among_replicas(chosen, bodies), captured, bodies);
  settle(effects, results, branches[0].results.size());

  auto note = results.begin() + std::ssize(noted);
  const auto outside = [&](const Tensor& part) { return part.defined() ? tensor::from_node(*note++) : part; };
  for (std::size_t place = 0; place < noted.size(); ++place) {
    const Tensor mask = outside(noted[place].mask()), logits = outside(noted[place].logits());
    noted[place] = tensor::from_node(results[place]).with_mask(mask).with_logits(logits, noted[place].link());
  }
  return noted;
}

}  // namespace

Tensors switch_case(const Tensor& index, const std::vector<std::function<Tensors()>>& branches) {
  if (branches.empty()) reject("switch_case needs at least one branch");
  if (index.shape().elements() != 1 || is_float(index.dtype())) {
    reject("a branch's index must be an integer scalar, but is {}", index.data().type);
  }
  return tensor::evaluate([&] {
    // An unsigned index beyond int32 would turn negative.
    const Tensor in_range = index.dtype() == DType::UInt32 ? minimum(index, branches.size()) : index;
    return traced_switch(reshape(cast(in_range, DType::Int32), {}), branches);
  });
}

Tensors cond(const Tensor& predicate, const std::function<Tensors()>& if_true,
             const std::function<Tensors()>& if_false) {
  if (predicate.shape().elements() != 1) {
    reject("cond's predicate must be a scalar, but is {}; to choose element by element, use where", predicate.shape());
  }
  return switch_case(logical_not(predicate), {if_true, if_false});
}

Tensor cond(const Tensor& predicate, const std::function<Tensor()>& if_true, const std::function<Tensor()>& if_false) {
  return cond(predicate, [&] { return Tensors{if_true()}; }, [&] { return Tensors{if_false()}; })[0];
}

}  // namespace kerata
