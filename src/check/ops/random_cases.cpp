#include "check/ops/op_cases.h"
#include "core/format.h"
#include "core/random.h"

namespace kerata::check {
namespace {

using namespace graph;

constexpr int kRandomGraphs = 24;
constexpr int kRandomSteps = 14;

// Grows a graph of the ops that a backend fuses. Values are reused, so that some have several consumers.
class RandomGraph {
 public:
  RandomGraph(CaseInputs& in, std::uint64_t seed) : in_(in), random_(seed) {
    std::vector<std::int64_t> sizes(2 + random_.below(3));
    for (std::int64_t& size : sizes) size = pick<std::int64_t>({1, 2, 3, 5});
    sizes[random_.below(sizes.size())] = pick<std::int64_t>({16, 17, 35});
    shape_ = Shape(sizes);
    values_.push_back(in_.floats(shape_));
  }

  Values build() {
    for (int step = 0; step < kRandomSteps; ++step) values_.push_back(next(values_.back()));
    return {values_.back(), pick(values_), reduce(pick(values_), Reduction::Sum, split_axes().first)};
  }

 private:
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[random_.below(choices.size())];
  }

  std::pair<Axes, Axes> split_axes() {
    std::pair<Axes, Axes> sides;
    for (int axis = 0; axis < shape_.rank(); ++axis) (random_.below(2) ? sides.first : sides.second).push_back(axis);
    return sides;
  }

  Shape sizes_of(const Axes& axes) const {
    std::vector<std::int64_t> sizes;
    for (const int axis : axes) sizes.push_back(shape_[axis]);
    return Shape(sizes);
  }

  // Every value has `shape_` and stays near the range from -1 to 1.
  Value next(const Value& x) {
    const Value other = pick(values_);
    const Op arithmetic = pick<Op>({Op::Add, Op::Subtract, Op::Multiply});
    const auto [some, rest] = split_axes();
    switch (random_.below(8)) {
      case 0: return unary(pick<Op>({Op::Tanh, Op::Logistic, Op::Sin, Op::Negate, Op::Abs, Op::Erf}), x);
      case 1: return binary(arithmetic, x, other) * splat(0.7, x->type);
      case 2: return x / (other * other + splat(1, x->type));
      case 3:
        return binary(pick<Op>({arithmetic, Op::Maximum, Op::Minimum}), x,
                      broadcast(in_.floats(sizes_of(some)), shape_, some));
      case 4: return select(binary(Op::Less, other, splat(0.1, x->type)), x, in_.floats(shape_));
      case 5: {
        const Value total = reduce(x, Reduction::Sum, some);
        const Value mean = total / splat(sizes_of(some).elements(), total->type);
        return binary(arithmetic, other, broadcast(mean, shape_, rest)) + x * x * splat(0.1, x->type);
      }
      case 6: {
        Axes order = some;
        order.insert(order.end(), rest.begin(), rest.end());
        return binary(arithmetic, reshape(transpose(x, order), shape_), other);
      }
      default: return unary(Op::Tanh, reverse(x, some) + other);
    }
  }

  CaseInputs& in_;
  RandomStream random_;
  Shape shape_;
  Values values_;
};

}  // namespace

OpCases random_cases() {
  OpCases cases;
  for (int seed = 0; seed < kRandomGraphs; ++seed) {
    cases.push_back({fmt::format("random_{}", seed), [=](CaseInputs& in) { return RandomGraph(in, seed).build(); }});
  }
  return cases;
}

}  // namespace kerata::check
