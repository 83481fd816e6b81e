#include "graph/open/generalize.h"
#include <algorithm>
#include <cmath>
#include "core/format.h"
#include "graph/open/formula_finder.h"

namespace kerata::graph {
namespace {

// One node, in each sample.
using Twins = std::vector<const Node*>;

bool are_close(double a, double b) { return a == b || std::abs(a - b) <= 1e-6 * std::abs(a); }

bool are_same_array(const Array& a, const Array& b) {
  return (a.bytes().data() == b.bytes().data() && a.shape() == b.shape() && a.dtype() == b.dtype()) || a == b;
}

template <class Item, class Get>
auto each_of(const std::vector<Item>& items, const Get& get) {
  std::vector<std::decay_t<decltype(get(items[0]))>> found;
  found.reserve(items.size());
  for (const Item& item : items) found.push_back(get(item));
  return found;
}

class Generalizer {
 public:
  explicit Generalizer(const std::vector<Sample>& samples)
      : finder_(each_of(samples, [](const Sample& sample) { return sample.sizes; })) {}

  OpenGraph finish() && { return {finder_.formulas(), std::move(bodies_)}; }

  // The samples are walked together, so two nodes that are equal by chance in one sample stay apart.
  std::size_t add_body(const std::vector<const Graph*>& graphs) {
    if (const auto known = known_bodies_.find(graphs); known != known_bodies_.end()) return known->second;
    OpenBody body;
    std::map<Twins, std::size_t> places;
    for (const auto list : {&Graph::parameters, &Graph::results}) {
      for (std::size_t i = 0;
           i < common(graphs, [&](const Graph* graph) { return (graph->*list).size(); }, "a function"); ++i) {
        const std::size_t place =
            add_nodes(each_of(graphs, [&](const Graph* graph) { return (graph->*list)[i].get(); }), body, places);
        if (list == &Graph::results) body.results.push_back(place);
      }
    }
    bodies_.push_back(std::move(body));
    return known_bodies_[graphs] = bodies_.size() - 1;
  }

 private:
  using Kind = Formula::Kind;

  template <class Item, class Get>
  static std::invoke_result_t<Get, Item> common(const std::vector<Item>& items, const Get& get, std::string_view what) {
    const auto first = get(items[0]);
    if (std::ranges::all_of(items, [&](const Item& item) { return get(item) == first; })) return first;
    reject("it takes other steps at other sizes, around {}", what);
  }

  static std::string described(const Node& node) { return fmt::format("a {} of {}", to_string(node.op), node.type); }

  static Twins operand_of(const Twins& twins, std::size_t i) {
    return each_of(twins, [&](const Node* node) { return node->operands[i].get(); });
  }

  std::size_t add_nodes(const Twins& root, OpenBody& body, std::map<Twins, std::size_t>& places) {
    std::vector<std::pair<Twins, std::vector<std::size_t>>> path;  // Each with the places of its operands so far.
    if (!places.contains(root)) path.emplace_back(root, std::vector<std::size_t>());
    while (!path.empty()) {
      auto& [twins, operands] = path.back();
      if (operands.empty()) {
        const auto outline = [](const Node* node) {
          return std::tuple(node->op, node->dtype(), node->shape().rank(), node->operands.size(), node->bodies.size());
        };
        common(twins, outline, described(*twins[0]));
      }
      if (operands.size() == twins[0]->operands.size()) {
        body.nodes.push_back(open_node(twins, std::move(operands), body));
        places[twins] = body.nodes.size() - 1;
        path.pop_back();
      } else if (Twins next = operand_of(twins, operands.size()); places.contains(next)) {
        operands.push_back(places.at(next));
      } else {
        path.emplace_back(std::move(next), std::vector<std::size_t>());
      }
    }
    return places.at(root);
  }

  Size formula_of(const Sizes& values, const Node& node) {
    if (const std::optional<Size> found = finder_.find(values)) return *found;
    reject("no formula gives the sizes of {} from those of the inputs", described(node));
  }

  std::vector<Size> formulas_of(const std::vector<Sizes>& lists, const Node& node) {
    std::vector<Size> found(common(lists, std::ranges::size, to_string(node.op)));
    for (std::size_t i = 0; i < found.size(); ++i)
      found[i] = formula_of(each_of(lists, [&](const Sizes& list) { return list[i]; }), node);
    return found;
  }

  OpenNode open_node(const Twins& twins, std::vector<std::size_t> operands, const OpenBody& body) {
    const Node& first = *twins[0];
    OpenNode node{.op = first.op, .dtype = first.dtype(), .operands = std::move(operands)};
    if (first.op == Op::Constant) describe_constant(twins, node);
    if (first.op == Op::Conv || first.op == Op::ReduceWindow)
      suggest_windows(twins, body.nodes[node.operands[0]].shape);
    const auto lists = each_of(twins, [](const Node* twin) { return field_lists(twin->attributes); });
    for (std::size_t i = 0; i < lists[0].size(); ++i)
      node.fields.push_back(formulas_of(each_of(lists, [&](const auto& fields) { return fields[i]; }), first));
    if (first.op == Op::Slice) suggest_slice(node, first.get<SliceSpec>().stride);
    if (first.op == Op::Concatenate) suggest_sum(node, body, first.get<int>());
    node.shape = formulas_of(each_of(twins, [](const Node* twin) { return twin->shape().sizes(); }), first);
    for (std::size_t i = 0; i < first.bodies.size(); ++i)
      node.bodies.push_back(add_body(each_of(twins, [&](const Node* twin) { return twin->bodies[i].get(); })));
    return node;
  }

  void describe_constant(const Twins& twins, OpenNode& node) {
    const auto& array = twins[0]->get<Array>();
    if (std::ranges::all_of(twins, [&](const Node* twin) { return are_same_array(twin->get<Array>(), array); })) {
      node.constant = array;
      return;
    }
    if (array.shape().rank() == 0)
      node.scalar = scalar_of(each_of(twins, [](const Node* twin) { return twin->get<Array>().item(); }));
    if (!node.scalar) reject("{} is worked out from the sizes, outside the graph", described(*twins[0]));
  }

  std::optional<OpenScalar> scalar_of(const std::vector<double>& numbers) {
    constexpr double kLargestSize = 1e15;
    const auto fits = [&](const OpenScalar& scalar) {
      return std::ranges::equal(numbers, finder_.values_of(scalar.size), [&](double number, std::int64_t size) {
        return are_close(number, scalar.factor * std::pow(static_cast<double>(size), scalar.power));
      });
    };
    const auto is_whole = [](double number) { return std::abs(number) < (1 << 24) && number == std::floor(number); };
    for (const double power : {1.0, -1.0, 0.5, -0.5}) {
      const std::vector<double> roots = each_of(numbers, [&](double number) { return std::pow(number, 1 / power); });
      if (!std::ranges::all_of(roots, [](double root) { return std::abs(root) < kLargestSize; })) continue;
      const Sizes rounded = each_of(roots, [](double root) -> std::int64_t { return std::llround(root); });
      const std::optional<Size> size = finder_.find(rounded);
      if (size && fits({*size, 1, power})) return OpenScalar{*size, 1, power};
      if (std::ranges::all_of(numbers, is_whole)) return std::nullopt;  // A guess that is only close would not do.
    }
    for (const Size size : finder_.varying()) {
      for (const double power : {1.0, -1.0, 0.5, -0.5}) {
        const OpenScalar scalar{size, numbers[0] / std::pow(static_cast<double>(finder_.values_of(size)[0]), power),
                                power};
        if (fits(scalar)) return scalar;
      }
    }
    return std::nullopt;
  }

  // The next three make known what an op's own rule gives, since no search would find that.

  // The positions of a window with this padding and with Keras's "same", and what that pads by.
  void suggest_windows(const Twins& twins, const std::vector<Size>& input) {
    const Node& node = *twins[0];
    const auto* conv = std::get_if<ConvSpec>(&node.attributes);
    const auto* pool = std::get_if<PoolSpec>(&node.attributes);
    for (int axis = 0; axis + 2 < node.shape().rank(); ++axis) {
      const std::int64_t stride = conv != nullptr ? conv->stride[axis] : pool->stride[axis];
      const std::int64_t span =
          conv != nullptr ? (node.operands[1]->shape()[axis] - 1) * conv->dilation[axis] + 1 : pool->window[axis];
      const std::int64_t padding =
          conv != nullptr ? conv->pad_low[axis] + conv->pad_high[axis] : pool->pad_low[axis] + pool->pad_high[axis];
      const Size size = input[axis + 1];
      const auto positions = [&](std::int64_t added) {
        return finder_.apply(Kind::FloorDivide, finder_.affine(size, 1, added), finder_.number(stride));
      };
      positions(padding - span + stride);
      if (stride == 1) continue;
      const Size covered = finder_.affine(positions(stride - 1), stride, span - stride);
      const Size total =
          finder_.apply(Kind::Max, finder_.apply(Kind::Add, covered, finder_.affine(size, -1, 0)), finder_.number(0));
      for (const std::int64_t odd : {0, 1})
        finder_.apply(Kind::FloorDivide, finder_.affine(total, 1, odd), finder_.number(2));
    }
  }

  void suggest_slice(const OpenNode& node, const Sizes& strides) {
    for (std::size_t axis = 0; axis < strides.size(); ++axis) {
      const Size length =
          finder_.apply(Kind::Add, node.fields[1][axis], finder_.affine(node.fields[0][axis], -1, strides[axis] - 1));
      finder_.apply(Kind::FloorDivide, length, finder_.number(strides[axis]));
    }
  }

  void suggest_sum(const OpenNode& node, const OpenBody& body, int axis) {
    Size sum = finder_.number(0);
    for (const std::size_t part : node.operands) sum = finder_.apply(Kind::Add, sum, body.nodes[part].shape[axis]);
  }

  FormulaFinder finder_;
  std::vector<OpenBody> bodies_;
  std::map<std::vector<const Graph*>, std::size_t> known_bodies_;
};

bool are_alike_nodes(const Node& a, const Node& b) {
  if (a.op != b.op || a.type != b.type) return false;
  if (a.op != Op::Constant) {
    return a.attributes == b.attributes &&
           std::ranges::equal(a.bodies, b.bodies, [](const Body& x, const Body& y) { return are_alike(*x, *y); });
  }
  const auto &x = a.get<Array>(), &y = b.get<Array>();
  return are_same_array(x, y) || (x.size() == 1 && is_float(x.dtype()) && are_close(x.item(), y.item()));
}

}  // namespace

OpenGraph generalize(const std::vector<Sample>& samples) {
  Generalizer generalizer(samples);
  generalizer.add_body(each_of(samples, [](const Sample& sample) { return &sample.graph; }));
  return std::move(generalizer).finish();
}

bool are_alike(const Graph& a, const Graph& b) {
  const Values ours = nodes_of(a), theirs = nodes_of(b);
  NodeMap<Value> twin;
  const auto correspond = [&](const Values& x, const Values& y) {
    return std::ranges::equal(x, y, [&](const Value& own, const Value& other) { return twin.at(*own) == other; });
  };
  return std::ranges::equal(ours, theirs,
                            [&](const Value& x, const Value& y) {
                              twin[*x] = y;
                              return are_alike_nodes(*x, *y) && correspond(x->operands, y->operands);
                            }) &&
         correspond(a.results, b.results);
}

}  // namespace kerata::graph
