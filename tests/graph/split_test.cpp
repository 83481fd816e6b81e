#include "graph/split.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "graph/closure.h"
#include "graph/gradient.h"
#include "graph/ops.h"
#include "graph/transform.h"
#include "kerata/error.h"
#include "support/reference_evaluator.h"
#include "support/testing.h"

namespace kerata::graph {
namespace {

Value floats(const Shape& shape) { return parameter({DType::Float32, shape}); }
Value squashed(const Value& x) { return unary(Op::Tanh, x); }
Value total(const Value& x) { return reduce(reshape(x, {x->shape().elements()}), Reduction::Sum, {0}); }

Value marked_as_batch(const Value& x) {
  const Value same = parameter(x->type);
  return composite({x}, {kSplitRows}, std::make_shared<Graph>(Graph{{same}, {same}}))[0];
}

// A replica's rows of `batch`, padded with NaN.
Array share_with_nan(const Array& batch, int replica, int replicas) {
  const std::int64_t rows = batch.shape()[0], share = share_of(rows, replicas);
  const Array padded = kerata::concatenate({batch, Array::full(batch.shape().with(0, share * replicas - rows), NAN)});
  return padded.slice(replica * share, (replica + 1) * share);
}

// The first `batches` parameters are split along their first axis.
void expect_same_on_replicas(const Graph& whole, std::size_t batches, int replicas) {
  Arrays arguments;
  std::vector<Arrays> own(replicas);
  for (const Value& given : whole.parameters) {
    const Array& array = arguments.emplace_back(test::random_array(given->shape(), arguments.size()));
    const bool is_split = arguments.size() <= batches && array.shape()[0] > 1;
    for (int r = 0; r < replicas; ++r) own[r].push_back(is_split ? share_with_nan(array, r, replicas) : array);
  }
  const Arrays expected = test::evaluate_reference(whole, arguments);
  const Graph split = split_among_replicas(whole, BatchAxes(batches, 0), replicas);
  const std::vector<Arrays> found = test::evaluate_reference_replicas(simplify(split), own);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    ASSERT_EQ(found[0][i].shape(), expected[i].shape());
    const test::Doubles a = test::to_doubles(found[0][i]), b = test::to_doubles(expected[i]);
    for (std::size_t j = 0; j < a.size(); ++j) ASSERT_NEAR(a[j], b[j], 1e-4 * (1 + std::abs(b[j]))) << "result " << i;
    for (const Arrays& other : found) ASSERT_EQ(other[i], found[0][i]);
  }
}

// Ops at random on a pool of values, with no regard for which axis is the batch's.
class RandomOps {
 public:
  RandomOps(std::mt19937& random, Values pool, int depth) : random_(random), pool_(std::move(pool)), depth_(depth) {}

  const Values& grow(int count) {
    constexpr std::int64_t kMostElements = 400;
    while (count > 0) {
      try {
        const Value made = next(any());
        if (made->shape().elements() == 0 || made->shape().elements() > kMostElements) continue;
        pool_.push_back(made);
        --count;
      } catch (const InputError&) {
        continue;  // The op does not take that shape.
      }
    }
    return pool_;
  }

  // A value of this shape, if possible one of the pool's.
  Value shaped(const Shape& shape) {
    for (int attempt = 0; attempt < 20; ++attempt) {
      const Value x = any();
      if (x->shape().elements() == shape.elements()) return reshape(x, shape);
      const auto axis = std::ranges::find(shape, x->shape().elements());
      if (axis != shape.end()) return broadcast(reshape(x, {*axis}), shape, {static_cast<int>(axis - shape.begin())});
    }
    return reshape(unary(Op::Sin, iota({DType::Float32, {shape.elements()}}, 0)), shape);
  }

 private:
  int below(std::int64_t count) { return count < 1 ? 0 : static_cast<int>(random_() % count); }
  Value any() { return pool_[std::max(below(std::ssize(pool_)), below(std::ssize(pool_)))]; }

  Value indices(const Shape& shape, std::int64_t rows) {
    const Value scaled = unary(Op::Abs, unary(Op::Sin, shaped(shape))) * splat(rows - 0.123, {DType::Float32, shape});
    return convert(scaled, DType::Int32);
  }

  Value next(const Value& x) {
    const Shape& shape = x->shape();
    const int axis = shape.resolve(below(shape.rank()));
    const std::int64_t size = shape[axis];
    const Shape lists = shape.slice(0, axis) + Shape{any()->shape()[0]};
    Values starts(shape.rank(), splat(below(2), {DType::Int32}));
    Axes order(shape.rank());
    for (int i = 0; i < shape.rank(); ++i) order[i] = (i + axis) % shape.rank();
    switch (below(depth_ < 2 ? 22 : 18)) {
      case 0: return squashed(x + shaped(shape));
      case 1: return x * squashed(shaped(shape));
      case 2: return transpose(x, order);
      case 3: return reshape(x, shape.slice(0, axis) + Shape{shape.slice(axis).elements()});
      case 4: return reshape(x, shape.slice(0, axis) + Shape{2, size / 2} + shape.slice(axis + 1));
      case 5: return reduce(squashed(x), static_cast<Reduction>(below(4)), {axis});
      case 6: return concatenate({x, shaped(shape.with(axis, below(2) == 0 ? size : 1))}, axis);
      case 7: return below(2) == 0 ? slice_along(x, axis, size / 2, size) : slice_along(x, axis, 0, size - 1);
      case 8: return below(2) == 0 ? reverse(x, {axis}) : cumulate(x, {.axis = axis});
      case 9: return sort(x).values;
      case 10: return gather(x, indices(lists, size));
      case 11: {
        const Combine combine = below(3) == 0 ? Combine::Set : Combine::Add;
        return scatter(x, indices(lists, size), shaped(shape.with(axis, lists[-1])), combine);
      }
      case 12: return dynamic_slice(x, starts, shape.with(axis, 1 + below(size)));
      case 13: return dynamic_update_slice(x, shaped(shape.with(axis, 1 + below(size))), starts);
      case 14: return squashed(conv(x, shaped({2, shape[-1], 2}), {}));
      case 15: return reduce_window(x, {.reduction = below(2) == 0 ? Reduction::Max : Reduction::Sum, .window = {2}});
      case 16: return marked_as_batch(x);
      case 17: return product(x);
      case 18: return scanned(x);
      case 19: return branched(x);
      case 20: return looped(x);
      default: return called(x);
    }
  }

  Value product(const Value& x) {
    const DotSpec spec{below(2) == 0, below(2) == 0};
    const std::int64_t depth = x->shape()[spec.transpose_lhs ? -2 : -1], columns = any()->shape()[0];
    const Shape matrix = spec.transpose_rhs ? Shape{columns, depth} : Shape{depth, columns};
    return squashed(dot(x, shaped(x->shape().slice(0, -2) + matrix), spec));
  }

  // A value of this shape, from a body that takes these parameters and may read the pool.
  Value in_body(const Values& parameters, const Shape& shape) {
    RandomOps body(random_, joined({pool_.front(), any()}, parameters), depth_ + 1);
    body.grow(3);
    return body.shaped(shape);
  }

  Value scanned(const Value& x) {
    const Values initial = below(3) == 0 ? Values{} : Values{any()};
    const Serial since = next_serial();
    Graph body;
    for (const Value& start : initial) body.parameters.push_back(parameter(start->type));
    body.parameters.push_back(floats(x->shape().slice(1)));
    if (!initial.empty()) body.results = {body.parameters[0] + in_body(body.parameters, initial[0]->shape())};
    body.results.push_back(in_body(body.parameters, x->shape().slice(1)));
    const Values results = close_scan(initial, {x}, body, since, x->shape()[0], below(2) == 0);
    return squashed(results[below(std::ssize(results))]);
  }

  Value branched(const Value& x) {
    const Value index = indices({}, 2);
    const Serial since = next_serial();
    const auto [bodies, captured] = close({{{}, {x}}, {{}, {in_body({}, x->shape())}}}, since, Hoist::Nothing);
    return cond(index, captured, bodies)[0];
  }

  Value looped(const Value& x) {
    const Serial since = next_serial();
    const Values carries{floats({}), parameter(x->type)};
    const Graph condition{carries, {binary(Op::Less, carries[0], splat(2, {}))}};
    const Graph body{carries, {carries[0] + splat(1, {}), carries[1] + in_body({carries[1]}, x->shape())}};
    const auto [bodies, captured] = close({condition, body}, since, Hoist::Invariants);
    return stop_gradient(squashed(while_loop(joined({splat(0, {}), x}, captured), bodies[0], bodies[1])[1]));
  }

  Value called(const Value& x) {
    const Serial since = next_serial();
    const auto [bodies, captured] = close({{{}, {x + in_body({}, x->shape())}}}, since, Hoist::Nothing);
    return call(captured, bodies[0])[0];
  }

  std::mt19937& random_;
  Values pool_;
  int depth_;
};

TEST(Split, RandomGraphsAndTheirGradientsGiveTheResultsOfOneReplica) {
  for (unsigned seed = 0; seed < 1500; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto rows = static_cast<std::int64_t>(1 + random() % 7);
    const int replicas = 2 + static_cast<int>(random() % 3);
    Graph whole{.parameters = {floats({rows, 4, 3}), floats({rows, 3}), floats({3, 4})}};
    RandomOps ops(random, {whole.parameters.rbegin(), whole.parameters.rend()}, 0);
    const Values& pool = ops.grow(8);
    whole.results = {pool.end() - 3, pool.end()};
    const Value loss = total(squashed(whole.results[1])) + total(squashed(whole.results[2]));
    whole.results = joined(whole.results, backpropagate({loss}, {splat(1, {})}, whole.parameters));
    expect_same_on_replicas(whole, 2, replicas);
    ASSERT_FALSE(HasFailure()) << to_string(whole);
  }
}

std::int64_t sums_in(const Values& results) {
  return std::ranges::count(topological_order(results), Op::AllReduce, [](const Value& x) { return x->op; });
}

bool has_axis_of(const Graph& graph, std::int64_t size) {
  return contains(graph, [&](const Node& node) { return std::ranges::count(node.shape(), size) > 0; });
}

TEST(Split, TwoViewsOfABatchAndTheirNoiseStaySplit) {
  const Value x = floats({11, 3}), weight = floats({3, 5});
  const Value noise = reshape(unary(Op::Sin, iota({DType::Float32, {66}}, 0)), {22, 3});
  const Value y = dot(concatenate({x, -x}, 0) * noise, weight);
  const Value loss = total(squashed(slice_along(y, 0, 0, 11) - slice_along(y, 0, 11, 22)));
  const Graph whole{{x, weight}, backpropagate({loss}, {splat(1, {})}, {weight})};
  expect_same_on_replicas(whole, 1, 4);

  const Graph split = split_among_replicas(whole, {0}, 4);
  EXPECT_EQ(sums_in(split.results), 1);
  for (const std::int64_t size : {11, 22, 66}) EXPECT_FALSE(has_axis_of(split, size)) << size;
}

TEST(Split, AWeightThatALoopUsesIsSummedOnceAfterIt) {
  const Value x = floats({11, 5, 3}), weight = floats({3, 3}), bias = floats({3});
  const Value steps = transpose(x, {1, 0, 2}), zeros = splat(0, {DType::Float32, {11, 3}});
  const Serial since = next_serial();
  const Value state = floats({11, 3}), now = floats({11, 3});
  const Value next = squashed(dot(state, weight) + dot(now, weight) + broadcast(bias, {11, 3}, {1}));
  const Value loss = total(close_scan({zeros}, {steps}, {{state, now}, {next}}, since, 5, false)[0]);
  const Graph whole{{x, weight, bias}, backpropagate({loss}, {splat(1, {})}, {weight, bias})};
  expect_same_on_replicas(whole, 1, 4);

  const Graph split = split_among_replicas(whole, {0}, 4);
  EXPECT_EQ(sums_in(split.results), 2);
  EXPECT_FALSE(has_axis_of(split, 11));
  EXPECT_FALSE(
      contains(split, [](const Node& node) { return node.op == Op::Scan && sums_in(node.bodies[0]->results) > 0; }));
}

TEST(Split, EveryTypeIsGatheredBitForBit) {
  const Value x = floats({5, 3});
  Graph whole{{x}, {x * splat(-0.0, x->type)}};
  for (const DType dtype : {DType::Bool, DType::Int8, DType::UInt16, DType::Int32, DType::Float16, DType::BFloat16}) {
    whole.results.push_back(convert(x * splat(100, x->type), dtype));
  }
  const Array batch = test::random_array({5, 3}, 0);
  const std::vector<Arrays> shares{share_with_nan(batch, 0, 2), share_with_nan(batch, 1, 2)};
  EXPECT_EQ(test::evaluate_reference_replicas(split_among_replicas(whole, {0}, 2), shares)[1],
            test::evaluate_reference(whole, {batch}));
}

}  // namespace
}  // namespace kerata::graph
