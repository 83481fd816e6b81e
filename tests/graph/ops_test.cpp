#include "graph/ops.h"

#include "support/testing.h"

namespace kerata::graph {
namespace {

Value floats_of(const Shape& shape) { return parameter({DType::Float32, shape}); }

TEST(ShapeRules, GiveEachOpItsType) {
  const Value images = floats_of({2, 9, 8, 6});
  EXPECT_EQ(conv(images, floats_of({3, 2, 3, 4}), {.stride = {2, 1}, .dilation = {1, 3}, .groups = 2})->shape(),
            (Shape{2, 4, 5, 4}));
  EXPECT_EQ(reduce_window(images, {.window = {2, 3}, .stride = {2, 3}, .pad_high = {1, 1}})->shape(),
            (Shape{2, 5, 3, 6}));
  EXPECT_EQ(dot(floats_of({5, 3, 2}), floats_of({5, 4, 3}), {true, true})->shape(), (Shape{5, 2, 4}));
  EXPECT_EQ(reduce(images, Reduction::Max, {3, 1})->shape(), (Shape{2, 8}));
  EXPECT_EQ(slice(floats_of({10}), {{1}, {9}, {3}})->shape(), Shape{3});
  EXPECT_EQ(pad(floats_of({3}), {{1}, {2}, {2}})->shape(), Shape{10});
  EXPECT_EQ(binary(Op::Less, images, images)->dtype(), DType::Bool);
}

TEST(ShapeRules, NameWhatDoesNotFit) {
  const Value matrix = floats_of({2, 3});
  EXPECT_TRUE(test::rejects([&] { matrix + floats_of({3}); }, {"add", "(2, 3)", "(3,)"}));
  EXPECT_TRUE(test::rejects([&] { dot(matrix, matrix); }, {"multiply", "(2, 3)"}));
  EXPECT_TRUE(test::rejects([&] { reshape(matrix, {4}); }, {"(2, 3)", "(4,)"}));
  EXPECT_TRUE(test::rejects([&] { transpose(matrix, {0, 0}); }, {"axis 0", "repeated"}));
  EXPECT_TRUE(test::rejects([&] { unary(Op::Exp, convert(matrix, DType::Int32)); }, {"exp", "int32"}));
  EXPECT_TRUE(
      test::rejects([&] { conv(floats_of({1, 2, 2, 1}), floats_of({3, 3, 1, 1}), {}); }, {"window of 3", "size 2"}));
  EXPECT_TRUE(test::rejects([&] { floats_of({1 << 30, 1 << 30}); }, {"too large"}));
}

TEST(ShapeRules, RefuseIllFormedNodes) {
  const Value x = floats_of({2, 3}), flag = parameter({DType::Bool, {}});
  const Body same = std::make_shared<Graph>(Graph{{x}, {x}});
  const Body flat = std::make_shared<Graph>(Graph{{x}, {reshape(x, {6})}});
  const Value index = splat(0, {DType::Int32, {}});
  EXPECT_TRUE(test::rejects([&] { make(Op::Add, {x}); }, {"add takes 2 operand"}));
  EXPECT_TRUE(test::rejects([&] { make(Op::Transpose, {x}, 1); }, {"other attributes"}));
  EXPECT_TRUE(test::rejects([&] { make(Op::Exp, {x}, {}, {}, {same}); }, {"0 bodies"}));
  EXPECT_TRUE(test::rejects([&] { -call({x}, same)[0]->operands[0]; }, {"only a result", "call"}));
  EXPECT_TRUE(test::rejects([&] { make(Op::Result, {x}, 0); }, {"no result 0"}));
  EXPECT_TRUE(test::rejects([&] { call({flag}, same); }, {"argument 0", "bool()"}));
  EXPECT_TRUE(test::rejects([&] { cond(index, {x}, {same, flat}); }, {"branch", "(2, 3)", "(6,)"}));
  EXPECT_TRUE(test::rejects([&] { while_loop({x}, same, same); }, {"bool scalar"}));
  EXPECT_TRUE(test::rejects([&] { composite({x}, {"a\"b"}, same); }, {"name"}));
  EXPECT_TRUE(test::rejects([&] { composite({x}, {"f"}, same, same); }, {"3 gradient's parameters"}));
  EXPECT_TRUE(test::rejects([&] { bitcast(x, DType::Int16); }, {"float32", "int16"}));
}

TEST(Definitions, HaveDistinctNames) {
  for (const Op op : kAllOps) EXPECT_EQ(op_named(to_string(op)), op);
}

TEST(Fields, AreListedReadBackAndPrintedFromTheirStruct) {
  const Attributes conv = ConvSpec{{1, 2}, {3, 4}, {5, 6}, {7, 8}, 9};
  EXPECT_EQ(to_string(conv), "[1, 2] [3, 4] [5, 6] [7, 8] 9");
  EXPECT_TRUE(with_field_lists(blank_attributes(Op::Conv), field_lists(conv)) == conv);
  EXPECT_EQ(to_string(Attributes(CompositeSpec{"softmax", {2}})), "softmax [2]");
  EXPECT_TRUE(test::rejects([] { with_field_lists(DotSpec{}, {{0}}); }, {"attribute 1 is missing"}));
  EXPECT_TRUE(test::rejects([] { with_field_lists(DotSpec{}, {{0}, {2}}); }, {"2, not from 0 to 1"}));
  EXPECT_TRUE(test::rejects([] { with_field_lists(Axes{}, {{-1}}); }, {"-1"}));
}

TEST(Nodes, ALongChainIsWalkedAndFreedWithoutRecursion) {
  Value chain = floats_of({});
  for (int i = 0; i < 100000; ++i) chain = chain + chain;
  EXPECT_EQ(topological_order({chain}).size(), 100001U);
}

}  // namespace
}  // namespace kerata::graph
