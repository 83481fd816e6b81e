#include <limits>

#include "backends/cpu/cpu_check.h"
#include "backends/cpu/rewrites/whole_graph.h"
#include "graph/transform.h"
#include "kerata/kerata.h"
#include "kerata/profile.h"
#include "support/testing.h"
#include "tensor/ops/crossentropy.h"
#include "tensor/trace.h"

namespace kerata::test {
namespace {

bool runs_dense_crossentropy(const std::function<void()>& work) {
  const KernelProfile profile;
  work();
  return std::ranges::any_of(profile.kernels(),
                             [](const KernelTime& k) { return k.name.starts_with("dense_crossentropy"); });
}

struct ClassifierCase {
  ClassifierCase(std::uint64_t seed, const Shape& rows, std::int64_t depth, std::int64_t classes, bool turned = false)
      : is_turned(turned),
        input(random_array(rows + Shape{depth}, seed)),
        kernel(random_array(turned ? Shape{classes, depth} : Shape{depth, classes}, seed + 100)),
        bias(random_array({classes}, seed + 200)),
        labels(random_labels(rows, seed + 300, static_cast<int>(classes)).astype(DType::Int32)),
        weights(random_array(rows, seed + 400)) {}

  // Returns whether the rewrite applied.
  bool check() const {
    RandomInputs in(0);
    for (const Array& array : {input, kernel, bias, labels, weights}) in.of(array);
    const auto step = [&](const Tensors& given) {
      Tensors x = given, results;
      const auto score = [&](const Tensors& at) {
        std::ranges::copy(at, x.begin() + trained.first);
        const Tensor logits = matmul(x[0], is_turned ? transpose(x[1]) : x[1]) + (has_bias ? x[2] : Tensor(0.0));
        const Tensor losses = tensor::crossentropy_of_labels(x[3], logits, true);
        results = {losses};
        if (metric) results.push_back(metric(logits));
        return sum(where(x[4] > -0.5, weigh(losses, x[4]), 0));
      };
      const Tensors at(x.begin() + trained.first, x.begin() + trained.second);
      if (at.empty()) score(at);
      for (const Tensor& g : at.empty() ? at : value_and_grad(score, at).gradients) results.push_back(g);
      return results;
    };
    const graph::Graph traced = tensor::trace(step, graph::types_of(in.parameters)).graph;
    const graph::Values plain = graph::simplify({in.parameters, graph::inline_call(traced, in.parameters)}).results;
    const graph::Values fused = backends::cpu::with_dense_crossentropies(plain, std::nullopt);
    // The reference evaluator runs the composite's plain form, which is the rewrite's work too.
    const Arrays before = run_on_cpu({in.parameters, plain}, in.arguments);
    const Arrays after = run_on_cpu({in.parameters, fused}, in.arguments);
    for (std::size_t i = 0; i < before.size(); ++i) EXPECT_TRUE(close_to(after[i], before[i])) << "result " << i;
    return runs_dense_crossentropy([&] { expect_reference_results(in, fused); });
  }

  bool is_turned, has_bias = true;
  Array input, kernel, bias, labels, weights;
  std::pair<int, int> trained{0, 3};  // Among the first three arrays.
  std::function<Tensor(const Tensor&)> metric;
  std::function<Tensor(const Tensor&, const Tensor&)> weigh = std::multiplies();
};

TEST(CpuDenseCrossentropy, MatchesTheReferenceOnRandomShapes) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    RandomInputs dice(seed);
    const Shape rows = seed % 2 == 0 ? Shape{dice.between(2, 60)} : Shape{dice.between(1, 4), dice.between(2, 15)};
    ClassifierCase c(seed, rows, dice.between(1, 20), dice.between(2, 90), seed % 3 == 0);
    c.has_bias = seed % 4 != 1;
    c.trained = std::vector<std::pair<int, int>>{{0, 3}, {0, 3}, {1, 3}, {0, 1}, {0, 0}}[seed % 5];
    if (dice.between(0, 1) == 0) c.metric = tensor::best_class;
    EXPECT_TRUE(c.check());
  }
}

TEST(CpuDenseCrossentropy, GoesThroughSeveralBlocksTilesAndDepths) {
  for (const bool turned : {false, true}) {
    EXPECT_TRUE(ClassifierCase(1, {600}, 3, 20, turned).check());
    EXPECT_TRUE(ClassifierCase(2, {5}, 2, 4500, turned).check());
    ClassifierCase deep(3, {7}, 280, 20, turned);
    for (float& x : deep.input.mutable_values()) x /= 8;
    EXPECT_TRUE(deep.check());
  }
}

TEST(CpuDenseCrossentropy, TakesTiesAndLogitsThatAreNotFiniteAsThePlainFormDoes) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  for (const float odd : {1e3F, -kInfinity, kInfinity, std::numeric_limits<float>::quiet_NaN()}) {
    SCOPED_TRACE(odd);
    ClassifierCase c(1, {9}, 3, 96);
    c.metric = tensor::best_class;
    std::ranges::fill(c.kernel.mutable_values(), 0.0F);
    std::fill_n(c.bias.mutable_values().begin() + 21, 50, odd);
    EXPECT_TRUE(c.check());
  }
}

TEST(CpuDenseCrossentropy, LeavesLogitsThatAreNeededWhole) {
  ClassifierCase read(1, {9}, 3, 20), focal = read;
  read.metric = [](const Tensor& logits) { return mean(logits, 0); };
  EXPECT_FALSE(read.check());
  focal.weigh = [](const Tensor& losses, const Tensor& /*weights*/) { return square(losses); };
  EXPECT_FALSE(focal.check());
}

TEST(CpuDenseCrossentropy, IsChosenInFitWithAMaskWeightsAccuracyAndAShortBatch) {
  const DeviceScope scope = device("/CPU:0");
  const WithThreads threads(2);
  const auto fit = [](const Metric& accuracy, bool is_chosen) {
    set_random_seed(1);
    const Symbol words = Input({64}, {.dtype = DType::Int32});
    Model model(words, Dense(1024)(Embedding(9, 4, {.mask_zero = true})(words)));
    model.compile({.optimizer = SGD({.learning_rate = 5}),
                   .loss = SparseCategoricalCrossentropy({.from_logits = true}),
                   .metrics = {accuracy}});
    const Array x = random_labels({7, 64}, 1, 9);
    History history;
    EXPECT_EQ(runs_dense_crossentropy([&] {
                history = model.fit(
                    x, x, {.batch_size = 4, .epochs = 2, .verbose = 0, .sample_weight = random_array({7}, 2, 0, 2)});
              }),
              is_chosen);
    return std::pair{history["loss"].back(), history["accuracy"].back()};
  };
  const auto [loss, accuracy] = fit(metrics::SparseCategoricalAccuracy({.name = "accuracy"}), true);
  // This one reads the logits whole.
  const auto [plain_loss, plain_accuracy] =
      fit(metrics::SparseTopKCategoricalAccuracy({.k = 1, .name = "accuracy"}), false);
  EXPECT_NEAR(loss, plain_loss, 1e-5);
  EXPECT_NEAR(accuracy, plain_accuracy, 1e-6);
  EXPECT_GT(accuracy, 0.1);
}

}  // namespace
}  // namespace kerata::test
