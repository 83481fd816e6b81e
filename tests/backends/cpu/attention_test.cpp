#include "tensor/ops/attention.h"

#include <limits>

#include "backends/cpu/cpu_check.h"
#include "graph/attention.h"
#include "graph/transform.h"
#include "kerata/kerata.h"
#include "kerata/profile.h"
#include "support/testing.h"
#include "tensor/trace.h"

namespace kerata::test {
namespace {

using tensor::Unattended;

struct AttentionSizes {
  std::int64_t batch = 1, steps = 40, keys = 40, key_heads = 1, group = 1, depth = 4, value_depth = 4;
};

// Attention and its gradients on seeded operands, which a test may change.
struct AttentionCase {
  AttentionCase(std::uint64_t own_seed, const AttentionSizes& n)
      : seed(own_seed * 100),
        query(floats({n.batch, n.steps, n.key_heads * n.group, n.depth})),
        key(floats({n.batch, n.keys, n.key_heads, n.depth})),
        value(floats({n.batch, n.keys, n.key_heads, n.value_depth})),
        given(floats(query.shape().with(-1, n.value_depth))) {}

  Array floats(const Shape& shape) { return random_array(shape, ++seed); }
  // True where `holds` is for the places along the last two axes, but for a share of holes.
  Array flags(const Shape& shape, double holes, const std::function<bool(std::int64_t, std::int64_t)>& holds = {}) {
    Array chance = random_array(shape, ++seed, 0, 1);
    std::int64_t place = 0;
    for (float& x : chance.mutable_values()) {
      x = x >= holes && (!holds || holds(place / shape[-1] % shape[-2], place % shape[-1])) ? 1 : 0;
      ++place;
    }
    return chance.astype(DType::Bool);
  }

  graph::Values results_on(RandomInputs& in) const {
    for (const Array& array : {query, key, value, bias, kept, given}) in.of(array.defined() ? array : given);
    for (const Array& mask : masks) in.of(mask);
    const auto both_ways = [&](const Tensors& x) {
      tensor::AttentionRule own = rule;
      own.masks.assign(x.begin() + 6, x.end());
      if (kept.defined()) own.kept = x[4];
      Tensor output;
      const auto score = [&](const Tensors& at) {
        if (bias.defined()) own.bias = at.size() > 3 ? at[3] : x[3];
        return sum((output = tensor::attention(at[0], at[1], at[2], own)) * x[5]);
      };
      Tensors results = value_and_grad(score, Tensors(x.begin(), x.begin() + (trains_bias ? 4 : 3))).gradients;
      results.push_back(output);
      return results;
    };
    return graph::simplify(
               {in.parameters,
                graph::inline_call(tensor::trace(both_ways, graph::types_of(in.parameters)).graph, in.parameters)})
        .results;
  }

  void check() const {
    RandomInputs in(0);
    const graph::Values results = results_on(in);
    const KernelProfile profile;
    expect_reference_results(in, results);
    for (const char* start : {"attention (", "attention_gradient ("}) {
      EXPECT_TRUE(
          std::ranges::any_of(profile.kernels(), [&](const KernelTime& k) { return k.name.starts_with(start); }));
    }
  }

  std::uint64_t seed;
  Array query, key, value, given, bias, kept;
  Arrays masks;
  tensor::AttentionRule rule;
  bool trains_bias = false;
};

TEST(CpuAttention, MatchesTheReferenceOnRandomShapesAndRules) {
  for (std::uint64_t seed = 0; seed < 16; ++seed) {
    SCOPED_TRACE(seed);
    RandomInputs dice(seed);
    const auto sometimes = [&] { return dice.between(0, 2) == 0; };
    const bool is_causal = seed % 2 == 0;
    const AttentionSizes n{dice.between(1, 2), dice.between(1, 50), dice.between(32, 70) + (is_causal ? 0 : 32),
                           dice.between(1, 2), dice.between(1, 2),  dice.between(1, 20),
                           dice.between(1, 20)};
    const Shape pairs{n.batch, n.key_heads * n.group, n.steps, n.keys};
    AttentionCase c(seed, n);
    c.rule.is_causal = is_causal;
    if (sometimes()) c.rule.cap = 0.7;
    if (sometimes()) c.rule.scale = 2;
    if (sometimes()) {
      c.bias = c.floats(pairs.slice(dice.between(0, 3)));
      c.trains_bias = !sometimes();
    }
    const std::int64_t first = dice.between(0, n.keys / 2), last = dice.between(first, n.keys);
    const auto is_real = [&](std::int64_t /*step*/, std::int64_t key) { return key >= first && key < last; };
    if (sometimes()) c.masks.push_back(c.flags({n.batch, 1, 1, n.keys}, sometimes() ? 0.2 : 0, is_real));
    if (sometimes()) c.masks.push_back(c.flags({n.batch, 1, n.steps, 1}, 0.3));
    if (sometimes()) c.masks.push_back(c.flags(pairs.slice(dice.between(0, 2)), sometimes() ? 0.95 : 0.3));
    if (dice.between(0, 1) == 0) {
      c.rule.unattended = Unattended::Zeros;
      if (!sometimes()) c.kept = c.flags(pairs, 0.3);
      c.rule.kept_factor = c.kept.defined() ? 1.4 : 1;
    }
    c.check();
  }
}

TEST(CpuAttention, GoesThroughSeveralTilesAndBlocks) {
  AttentionCase causal(1, {.steps = 150, .keys = 270, .depth = 3, .value_depth = 2});
  causal.rule = {.scale = 5, .is_causal = true};
  causal.check();

  AttentionCase window(2, {.steps = 60, .keys = 300, .group = 2});
  window.masks = {window.flags({60, 300}, 0, [](auto step, auto key) { return std::abs(6 * step - key) < 20; })};
  window.check();

  AttentionCase(3, {.steps = 14, .keys = 130, .depth = 130, .value_depth = 70}).check();
}

TEST(CpuAttention, SpreadsANanThroughHiddenPairsAsThePlainFormDoes) {
  int round = 0;
  for (Array AttentionCase::* operand :
       {&AttentionCase::query, &AttentionCase::key, &AttentionCase::value, &AttentionCase::given}) {
    for (const Unattended unattended : {Unattended::MeanOfValues, Unattended::Zeros}) {
      SCOPED_TRACE(++round);
      // There the kernel passes an output's NaN on to its query's gradient, and the plain form selects it away.
      if (operand == &AttentionCase::value && unattended == Unattended::Zeros) continue;
      AttentionCase c(round, {.steps = 50, .keys = 50});
      c.rule = {.is_causal = true, .unattended = unattended};
      c.masks = {c.flags({1, 50}, 0, [](auto /*step*/, auto key) { return key > 1 && key < 30; })};
      (c.*operand).mutable_values()[round % 3 == 0 ? 1 : 45 * 4] = std::numeric_limits<float>::quiet_NaN();
      c.check();
    }
  }
}

TEST(CpuAttention, WeighsHiddenPairsWhereTheBiasLeavesNothingBetter) {
  for (const float least : {std::numeric_limits<float>::lowest(), -std::numeric_limits<float>::infinity(),
                            graph::attention::kHiddenScore, -1e9F}) {
    SCOPED_TRACE(least);
    AttentionCase c(1, {});
    c.rule.is_causal = true;
    c.bias = c.floats({40});
    std::fill_n(c.bias.mutable_values().begin(), 5, least);
    c.check();
  }
}

TEST(CpuAttention, HasTheDerivativesOfItsPlainFormUnderRematJvpAndASecondGradient) {
  const DeviceScope scope = device("/CPU:0");
  const Tensor x = random_array({1, 32, 2, 3}, 1), direction = random_array(x.shape(), 2);
  const auto derivatives = [&](const std::function<Tensor(const Tensor&)>& f) {
    const auto slope = grad([&](const Tensor& at) { return sum(square(remat(f)(at))); });
    const auto all = function([&](const Tensor& at) {
      const Tensor tangent = jvp([&](const Tensors& in) { return Tensors{f(in[0])}; }, {at}, {direction}).tangents[0];
      return stack({slope(at), tangent, grad([&](const Tensor& y) { return sum(slope(y) * direction); })(at)}, 0);
    });
    return all(x).to_array();
  };
  const tensor::AttentionRule rule{.is_causal = true};
  EXPECT_TRUE(
      close_to(derivatives([&](const Tensor& y) { return tensor::attention(y, y, y, rule); }),
               derivatives([&](const Tensor& y) { return tensor::attention_with_weights(y, y, y, rule).output; })));
}

TEST(CpuAttention, LeavesAnIllFormedCompositeToItsPlainForm) {
  RandomInputs in(1);
  const graph::Values results = AttentionCase(1, {.steps = 3, .keys = 64}).results_on(in);
  const graph::Value gradient = results[0]->operands[0];
  ASSERT_EQ(gradient->get<graph::CompositeSpec>().name, graph::attention::kGradientName);
  // The plain form does not read the peaks, so it is as good with too few.
  graph::Values operands = gradient->operands;
  graph::Graph plain = *gradient->bodies[0];
  operands[graph::attention::kPeaks] = in.floats({1, 1, 2, 1});
  plain.parameters[graph::attention::kPeaks] = graph::parameter(operands[graph::attention::kPeaks]->type);
  expect_reference_results(
      in, graph::composite(operands, gradient->get<graph::CompositeSpec>(), std::make_shared<graph::Graph>(plain)));
}

TEST(CpuAttention, StoresNoPairsForMaskedSequencesOrAFixedBias) {
  constexpr std::int64_t kSteps = 512;
  const Layer embedding = Embedding(9, 4, {.mask_zero = true}), layer = MultiHeadAttention(1, 4);
  const Arguments arguments{.values = Config::Object{{"use_causal_mask", true}}};
  embedding.build({{2, kSteps}});
  layer.build({{2, kSteps, 4}, {2, kSteps, 4}}, arguments);
  const auto step = [&](const Tensors& in) {
    const auto score = [&] {
      const Tensor x = embedding(in[0]);
      ForwardPass pass;
      const Tensor y = expand_dims(layer.compute({x, x}, arguments, pass)[0], 2);
      return sum(dot_product_attention(y, y, y, {.bias = in[1]}));
    };
    return value_and_grad(score, embedding.weights()).gradients;
  };
  const WithThreads one(1);
  const graph::Graph graph = tensor::trace(step, {{DType::Int32, {2, kSteps}}, {DType::Float32, {kSteps}}}).graph;
  EXPECT_LT(cpu_backend().compile(graph::simplify(graph), {})->statistics().peak_memory_bytes, 2 * kSteps * kSteps);
}

TEST(CpuAttention, StoresNoScoresOutsideAFunctionEither) {
  const Tensor x = random_array({1, 96, 2, 4}, 1);
  const KernelProfile profile;
  dot_product_attention(x, x, x).to_array();
  EXPECT_EQ(std::ranges::count_if(profile.kernels(),
                                  [](const KernelTime& kernel) { return kernel.name.starts_with("attention"); }),
            1);
}

}  // namespace
}  // namespace kerata::test
