#include <cmath>

#include "graph/transform.h"
#include "kerata/function.h"
#include "kerata/ops.h"
#include "support/devices.h"
#include "support/testing.h"
#include "tensor/trace.h"

namespace kerata {
namespace {

class Control : public ::testing::TestWithParam<std::string> {
  DeviceScope device_{Placement::of_type(GetParam(), 1)};
};

INSTANTIATE_TEST_SUITE_P(OnEveryDevice, Control, ::testing::ValuesIn(test::device_names()));

TEST_P(Control, AWhileLoopRunsUntilItsConditionFails) {
  const auto collatz_steps = function([](const Tensor& start) {
    const auto step = [](const Tensors& x) {
      const Tensor next = cond(x[0] % 2 == 0, [&] { return right_shift(x[0], 1); }, [&] { return 3 * x[0] + 1; });
      return Tensors{next, x[1] + 1};
    };
    return while_loop([](const Tensors& x) { return x[0] != 1; }, step, {start, 0})[1];
  });
  EXPECT_EQ(collatz_steps(27).item(), 111);
  EXPECT_EQ(collatz_steps(1).item(), 0);
}

TEST_P(Control, AWhileLoopStopsAtItsMaximum) {
  const auto forever = [](const Tensors&) { return Tensor(1); };
  const auto doubled = [](const Tensors& x) { return Tensors{x[0] * 2}; };
  EXPECT_EQ(while_loop(forever, doubled, {1.0}, 5)[0].item(), 32);
  EXPECT_EQ(while_loop(forever, doubled, {1.0}, 0)[0].item(), 1);
}

TEST_P(Control, BodiesCarryTheirAssignmentsOut) {
  const Variable even(Array::scalar(0)), odd(Array::scalar(0)), tests(Array::scalar(0)), scale(Array::scalar(10));
  const auto add_to = [&](const Variable& total, const Tensor& x) {
    return std::function<Tensors()>([=] {
      total.assign(total + x * scale);
      return Tensors{};
    });
  };
  const auto tally = function([&](const Tensor& limit) {
    const auto goes_on = [&](const Tensors& x) {
      tests.assign(tests + 1);
      return x[0] < limit;
    };
    const auto body = [&](const Tensors& x) {
      const auto twice = [&](const Tensor&, const Tensors&) {
        return cond(x[0] % 2 == 0, add_to(even, x[0]), add_to(odd, x[0]));
      };
      fori_loop(0, 2, twice, {});
      return Tensors{x[0] + 1};
    };
    while_loop(goes_on, body, {0});
    return even - odd;
  });
  EXPECT_EQ(tally(5).item(), 40);
  EXPECT_EQ(even.value().item(), 120);
  EXPECT_EQ(tests.value().item(), 6);
  scale.assign(1);
  EXPECT_EQ(tally(2).item(), 38);
}

TEST_P(Control, AScanSeesWhatItsEarlierIterationsAssigned) {
  const Variable total(Array::scalar(1));
  const auto body = [&](const Tensors&, const Tensors& x) {
    total.assign(total * x[0]);
    return ScanResult{{}, {total}};
  };
  EXPECT_EQ(scan(body, {}, {Array({3}, {2, 3, 4})}, true).outputs[0].to_array(), Array({3}, {24, 12, 4}));
  EXPECT_EQ(scan(body, {}, {zeros({0})}).outputs[0].shape(), Shape{0});
  EXPECT_EQ(total.value().item(), 24);
}

TEST_P(Control, OnlyTheBranchThatRunsCanFail) {
  const Variable calls(Array::scalar(0));
  const auto row_or_zero = function([&](const Tensor& index, const Tensor& limit) {
    calls.assign(calls + 1);
    return cond(index < limit, [&] { return take(Array({2}, {5, 6}), index); }, [] { return Tensor(0); });
  });
  EXPECT_EQ(row_or_zero(1, 2).item(), 6);
  EXPECT_EQ(row_or_zero(7, 2).item(), 0);
  EXPECT_TRUE(test::rejects([&] { row_or_zero(7, 9); }, {"7 is out of range"}));
  EXPECT_EQ(calls.value().item(), 2);
}

TEST_P(Control, ABadIndexInALoopIsReported) {
  const auto sum_of_first = function([](const Tensor& count) {
    const auto add = [](const Tensor& i, const Tensors& x) { return Tensors{x[0] + take(Array({2}, {5, 6}), i)}; };
    return fori_loop(0, count, add, {0.0})[0];
  });
  EXPECT_EQ(sum_of_first(2).item(), 11);
  EXPECT_TRUE(test::rejects([&] { sum_of_first(3); }, {"2 is out of range"}));
}

TEST_P(Control, TheGradientOfABranchIgnoresTheOther) {
  const auto safe_root = function([](const Tensor& x) {
    return grad([](const Tensor& y) { return cond(y > 0, [&] { return sqrt(y); }, [&] { return y * 3; }); })(x);
  });
  EXPECT_EQ(safe_root(4.0).item(), 0.25);
  EXPECT_EQ(safe_root(-4.0).item(), 3);
}

TEST_P(Control, OnlyALoopOfKnownLengthHasAGradient) {
  const auto slope_of_power = [](const Tensor& count) {
    return grad([&](const Tensor& x) {
      return fori_loop(0, count, [&](const Tensor&, const Tensors& y) { return Tensors{y[0] * x}; }, {1.0})[0];
    })(2.0);
  };
  EXPECT_EQ(slope_of_power(3).item(), 12);
  EXPECT_TRUE(test::rejects([&] { function(slope_of_power)(3); }, {"while_loop has no gradient"}));
}

TEST_P(Control, ACustomGradientLeavesVariablesTheirOwn) {
  const Variable weight(Array::scalar(3));
  const auto straight_through = custom_gradient([&](const Tensors& x) -> WithGradient {
    const Tensor whole = floor(x[0]);
    return {{whole * weight}, [=](const Tensors& upstream) { return Tensors{upstream[0] * (whole + 10)}; }};
  });
  const Variable x(Array::scalar(2.5));
  const auto [y, gradients] = value_and_grad([&] { return 2 * straight_through({x})[0]; }, Variables{x, weight});
  EXPECT_EQ(y.item(), 12);
  EXPECT_EQ(gradients[0].item(), 24);
  EXPECT_EQ(gradients[1].item(), 4);
}

TEST_P(Control, ACustomGradientHoldsInsideAScan) {
  const auto exp_with_half_slope = custom_gradient([](const Tensors& x) -> WithGradient {
    const Tensor y = exp(x[0]);
    return {{y}, [=](const Tensors& upstream) { return Tensors{upstream[0] * y / 2}; }};
  });
  const auto twice = [&](const Tensor& x) {
    return fori_loop(0, 2, [&](const Tensor&, const Tensors& y) { return exp_with_half_slope(y); }, {x})[0];
  };
  EXPECT_NEAR(grad(twice)(0.0).item(), std::exp(1.0) / 4, 1e-6);
}

TEST_P(Control, RematKeepsTheGradientTheMaskAndTheAssignments) {
  const Variable calls(Array::scalar(0)), weights(test::random_array({4, 4}, 1));
  const std::function<Tensor(const Tensor&)> block = [&](const Tensor& x) {
    calls.assign(calls + 1);
    return tanh(matmul(tanh(matmul(x, weights)), weights)).with_mask(x.mask());
  };
  const Tensor x = Tensor(test::random_array({3, 4}, 2)).with_mask(arange(3) < 2);
  const auto gradient_of = [&](const auto& f) {
    const auto loss = [&] {
      const Tensor y = f(f(x));
      return sum(sum(y, 1) * y.mask());
    };
    return value_and_grad(loss, Variables{weights}).gradients[0].to_array();
  };
  EXPECT_LT(test::relative_error(gradient_of(remat(block)), gradient_of(block)), 1e-6);
  EXPECT_EQ(calls.value().item(), 4);
}

TEST_P(Control, ABadIndexEndsAWhileLoop) {
  const Tensor next = Array({2}, std::vector<std::int32_t>{0, 7});
  const auto follow = [&](const Tensors& x) { return Tensors{take(next, x[0])}; };
  EXPECT_TRUE(
      test::rejects([&] { while_loop([](const Tensors& x) { return x[0] != 0; }, follow, {1}); }, {"7 is out"}));
}

TEST_P(Control, AnEndlessLoopStaysInsideOneThatNeverRuns) {
  const auto summed = function([](const Tensor& count, const Tensor& x) {
    const auto add = [&](const Tensor&, const Tensors& total) {
      const auto is_large = [](const Tensors& y) { return y[0] > 1; };
      return Tensors{total[0] + while_loop(is_large, [](const Tensors& y) { return Tensors{y[0] / 2}; }, {x})[0]};
    };
    return fori_loop(0, count, add, {0.0})[0];
  });
  EXPECT_EQ(summed(2, 3.0).item(), 1.5);
  EXPECT_EQ(summed(0, INFINITY).item(), 0);
}

TEST(Bodies, WhatTheLossDoesNotReadIsNotDifferentiated) {
  const Variable length(Array::scalar(0));
  const auto in_a_loop = [&](const Tensor& w) {
    const auto step = [&](const Tensor& i, const Tensors& h) {
      length.assign(sqrt(h[0] + i * w));
      return Tensors{h[0] + i * w};
    };
    return fori_loop(0, 3, step, {0.0})[0];
  };
  const auto in_remat = [&](const Tensor& w) {
    const Tensor root = sqrt(w);
    return remat([&](const Tensor& x) {
      length.assign(root);
      return x * 3;
    })(w);
  };
  EXPECT_EQ(grad(in_a_loop)(1.0).item(), 3);
  EXPECT_EQ(grad(in_remat)(0.0).item(), 3);
}

TEST(Bodies, SumsThatShareTermsAreDifferentiatedQuickly) {
  const auto doubled = [](const Tensor& w) {
    const auto step = [&](const Tensor&, const Tensors& h) {
      Tensor sum = h[0] + w;
      for (int i = 0; i < 60; ++i) sum = sum + sum;
      return Tensors{sum};
    };
    return fori_loop(0, 1, step, {0.0})[0];
  };
  EXPECT_EQ(grad(doubled)(1.0).item(), 0x1p60);
}

TEST(Indices, ThatANarrowTypeHasWrappedAreStillResolved) {
  EXPECT_EQ(function([] { return take(arange(200), cast(arange(200), DType::Int8)); })().to_array().at(199), 143);
}

TEST(Bodies, ReplicasMustAgreeOnABranchThatSumsOverThem) {
  const FlatFunction total_if_positive(
      [](const Tensors& x) { return Tensors{cond(x[0] > 0, [&] { return all_reduce(x[0]); }, [&] { return x[0]; })}; });
  const Placement two = Placement::of_type("xla-cpu", 2);
  EXPECT_EQ(total_if_positive.run(two, {{1.0}, {2.0}})[1][0].item(), 3);
  EXPECT_TRUE(test::rejects([&] { total_if_positive.run(two, {{1.0}, {-2.0}}); }, {"different branches"}));
}

TEST(Bodies, ACarryThatStartsAsANumberTakesTheBodysType) {
  const auto add = [](const Tensors& total, const Tensors& x) {
    return ScanResult{{total[0] + take(arange(3) / 2, x[0])}};
  };
  EXPECT_EQ(scan(add, {0}, {Array({2}, {1, 2})}).carries[0].item(), 1.5);
  const auto step = [](const Tensors& x) { return Tensors{x[0] + 0.75}; };
  EXPECT_EQ(while_loop([](const Tensors& x) { return x[0] < 1; }, step, {0})[0].item(), 1.5);
}

TEST(Bodies, AWhileLoopNeedsNoGradientOfWhatIsNotRead) {
  const auto times_sixteen = [](const Tensor& x) {
    const auto doubled = [](const Tensors& s) { return Tensors{s[0] * 2, s[1] * 2}; };
    return x * while_loop([](const Tensors& s) { return s[0] < 10; }, doubled, {1.0, x})[0];
  };
  EXPECT_EQ(grad(times_sixteen)(3.0).item(), 16);
}

TEST(Bodies, BranchesPassOnMasksAndLogits) {
  const auto chosen = function([](const Tensor& first) {
    const Tensor logits = Array({1, 2}, {0, 50});
    const Tensor y = cond(
        first, [&] { return softmax(logits).with_mask(zeros({1}, DType::Bool)); }, [&] { return softmax(logits * 2); });
    return Tensors{sum(y.logits()), y.mask()};
  });
  EXPECT_EQ(chosen(1)[0].item(), 50);
  EXPECT_EQ(chosen(0)[0].item(), 100);
  EXPECT_EQ(chosen(1)[1].item(), 0);
  EXPECT_EQ(chosen(0)[1].item(), 1);
}

TEST(Bodies, ATablesGradientIsScatteredIntoTheCarry) {
  const auto slope = grad([](const Tensor& table) {
    const auto add = [&](const Tensor& i, const Tensors& x) { return Tensors{x[0] + take(table, i % 2)}; };
    return fori_loop(0, 3, add, {0.0})[0];
  });
  EXPECT_EQ(slope(ones({3})).to_array(), Array({3}, {2, 1, 0}));
  const auto traced = tensor::trace([&](const Tensors& x) { return Tensors{slope(x[0])}; }, {{.shape = {3}}});
  EXPECT_FALSE(contains(simplify(traced.graph),
                        [](const graph::Node& node) { return node.op == graph::Op::Add && node.shape() == Shape{3}; }));
}

TEST(Remat, NeedsLessMemory) {
  const auto peak_bytes = [](bool recomputes) {
    const std::function<Tensor(const Tensor&)> block = [](Tensor x) {
      for (int i = 0; i < 8; ++i) x = tanh(matmul(x, slice(x, 0, 0, 32)));
      return x;
    };
    const auto loss = [&](Tensor x) {
      for (int i = 0; i < 8; ++i) x = recomputes ? remat(block)(x) : block(x);
      return sum(x);
    };
    const auto traced =
        tensor::trace([&](const Tensors& x) { return Tensors{grad(loss)(x[0])}; }, {{.shape = {2048, 32}}});
    return Placement().backend().compile(graph::simplify(traced.graph), {})->statistics().peak_memory_bytes;
  };
  EXPECT_LT(peak_bytes(true), peak_bytes(false) / 2);
}

TEST(AssociativeScan, KeepsTheOrderOfItsOperands) {
  // Composes the maps x -> a * x + b.
  const auto compose = [](const Tensors& f, const Tensors& g) { return Tensors{f[0] * g[0], g[0] * f[1] + g[1]}; };
  const auto apply = [](const Tensors& x, const Tensors& f) {
    const Tensor next = f[0] * x[0] + f[1];
    return ScanResult{{next}, {next}};
  };
  for (std::int64_t count = 1; count < 12; ++count) {
    const Tensors maps{test::random_array({count, 2}, 1), test::random_array({count, 2}, 2)};
    const bool reverse = count % 3 == 0;
    EXPECT_LT(test::relative_error(associative_scan(compose, maps, reverse)[1].to_array(),
                                   scan(apply, {zeros({2})}, maps, reverse).outputs[0].to_array()),
              1e-6);
  }
}

TEST(Bodies, NameWhatIsWrongWithThem) {
  const auto yes = [](const Tensors&) { return Tensor(1); };
  const auto longer = [](const Tensors& x) { return Tensors{concatenate({x[0], x[0]}, 0)}; };
  EXPECT_TRUE(test::rejects([&] { while_loop(yes, longer, {zeros({1})}); }, {"carry 0", "(1,)", "(2,)"}));
  EXPECT_TRUE(test::rejects([&] { while_loop(yes, longer, {zeros({1}), 0}); }, {"2 carries", "gave 1"}));
  const auto one = [] { return ones({1}); };
  EXPECT_TRUE(test::rejects([&] { cond(ones({2}), one, one); }, {"scalar", "where"}));
  EXPECT_TRUE(test::rejects([&] { cond(1, one, [] { return ones({2}); }); }, {"branch", "(1,)", "(2,)"}));
  Tensor leaked;
  const auto leaking = [&](const Tensors& row) { return Tensors{leaked = row[0] + 1}; };
  EXPECT_TRUE(test::rejects([&] { function([&] { return map(leaking, {ones({2})})[0] + leaked; })(); }, {"outside"}));
  const auto wrong = custom_gradient(
      [](const Tensors& x) -> WithGradient { return {x, [](const Tensors&) { return Tensors{ones({3})}; }}; });
  EXPECT_TRUE(test::rejects([&] { wrong({ones({2})}); }, {"argument 0", "(2,)", "(3,)"}));
}

TEST(Bodies, KeepRowsApartOnlyIfAllRowsTakeTheSamePath) {
  const auto mixes = [](const std::function<Tensor(const Tensor&)>& f) {
    return tensor::looks_across_rows([&](const Tensors& x, const Tensor&) { return tensor::RowResults{{f(x[0])}}; },
                                     {Array::zeros({5, 3})});
  };
  const Variable count(Array::scalar(2, DType::Int32));
  const auto halved = [](const Tensors& x) { return Tensors{x[0] / 2}; };
  const auto flipped = [](const Tensor& x) { return flip(x, 0); };
  EXPECT_FALSE(mixes([&](const Tensor& x) { return cond(count > 0, [&] { return exp(x); }, [&] { return x; }); }));
  EXPECT_TRUE(
      mixes([&](const Tensor& x) { return cond(count > 0, [&] { return exp(x); }, [&] { return flipped(x); }); }));
  EXPECT_TRUE(mixes([&](const Tensor& x) { return cond(sum(x) > 0, [&] { return exp(x); }, [&] { return x; }); }));
  EXPECT_FALSE(mixes(
      [&](const Tensor& x) { return while_loop([](const Tensors&) { return Tensor(1); }, halved, {x}, count)[0]; }));
  EXPECT_TRUE(mixes(
      [&](const Tensor& x) { return while_loop([](const Tensors& y) { return max(y[0]) > 1; }, halved, {x})[0]; }));
  EXPECT_FALSE(mixes(remat([](const Tensor& x) { return softmax(x); })));
  EXPECT_TRUE(mixes(remat(flipped)));
  EXPECT_TRUE(mixes([](const Tensor& x) { return slice_update(x, 0, 0, zeros({1, 3})); }));
  const auto with_gradient = [](const std::function<Tensor(const Tensor&)>& rule) {
    const auto f = custom_gradient([=](const Tensors& x) -> WithGradient {
      return {x, [=](const Tensors& upstream) { return Tensors{rule(upstream[0])}; }};
    });
    return [=](const Tensor& x) { return f({x})[0]; };
  };
  EXPECT_FALSE(mixes(with_gradient([](const Tensor& g) { return g * -2; })));
  EXPECT_TRUE(mixes(with_gradient([](const Tensor& g) { return g + 1; })));
  EXPECT_TRUE(mixes(with_gradient([](const Tensor& g) { return g / max(g); })));
}

}  // namespace
}  // namespace kerata
