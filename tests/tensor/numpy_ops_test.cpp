// What the comparison with Keras cannot show: how calls are spelled in C++, and what Keras on JAX lacks.

#include <algorithm>
#include <cmath>
#include <random>

#include "kerata/function.h"
#include "kerata/ops.h"
#include "support/testing.h"
#include "tensor/batch_share.h"

namespace {

TEST(NumpyOps, LeaveTheStandardNamespaceUsable) {
  using namespace kerata;
  namespace standard = std;
  const std::vector<float> numbers{1, 5};
  EXPECT_EQ(kerata::std(Array({2}, numbers)).item(), standard::sqrt(4.0));
  using namespace std;
  EXPECT_EQ(max(1, 2), 2);
}

}  // namespace

namespace kerata {
namespace {

using Numbers = std::vector<std::int32_t>;

Numbers numbers_in(const Tensor& x) { return x.to_array().to_vector<std::int32_t>(); }
Tensor vector_of(const Numbers& numbers) { return Array({std::ssize(numbers)}, numbers); }
Tensor counted(const Shape& shape) { return reshape(arange(shape.elements()), shape); }

TEST(NumpyOps, SpellSubscriptsAsPythonDoes) {
  const Tensor x = counted({2, 3, 4});
  EXPECT_EQ(numbers_in(get_item(x, {Ellipsis{}, Slice{1, 3}, 0})), (Numbers{4, 8, 16, 20}));
  EXPECT_EQ(numbers_in(get_item(x, {-1, 0, Slice{.step = -2}})), (Numbers{15, 13}));
  EXPECT_EQ(get_item(x, {Slice{}, NewAxis{}, vector_of({2, 2})}).shape(), (Shape{2, 1, 2, 4}));
  EXPECT_EQ(numbers_in(get_item(x, {x > 21})), (Numbers{22, 23}));
  EXPECT_EQ(numbers_in(slice(x, {1, 2, 1}, {1, -1, 2})), (Numbers{21, 22}));
}

TEST(NumpyOps, TellOneNumberFromAListOfOne) {
  EXPECT_EQ(split(arange(6), 2)[0].shape(), Shape{3});
  EXPECT_EQ(split(arange(6), {2})[0].shape(), Shape{2});
  EXPECT_EQ(numbers_in(pad(arange(3), 1, PadMode::Circular)), (Numbers{2, 0, 1, 2, 0}));
  EXPECT_EQ(numbers_in(pad(arange(3), {{0, 2}}, PadMode::Constant, 7)), (Numbers{0, 1, 2, 7, 7}));
  EXPECT_EQ(tensordot(counted({2, 3}), counted({2, 4}), {0, 0}).shape(), (Shape{3, 4}));
}

TEST(NumpyOps, CountSegmentsByTheLargestId) {
  EXPECT_EQ(numbers_in(segment_sum(vector_of({1, 2, 4, 8}), vector_of({2, 0, -1, 2}))), (Numbers{2, 0, 9}));
}

TEST(NumpyOps, FindTheElementThatAPercentileFallsOn) {
  for (const QuantileMethod method : {QuantileMethod::Lower, QuantileMethod::Higher, QuantileMethod::Linear}) {
    EXPECT_EQ(numbers_in(percentile(arange(101), arange(101), {}, method)), numbers_in(arange(101)));
  }
}

// Otherwise a model that uses one is compiled for each size of batch, and its replicas cannot share that work.
TEST(NumpyOps, PlainlyKeepRowsApart) {
  using Op = std::function<Tensor(const Tensor&)>;
  const auto mixes_rows = [](const Op& op) {
    const auto part = [&](const Tensors& x, const Tensor& /*valid*/) { return tensor::RowResults{{op(x[0])}}; };
    return tensor::looks_across_rows(part, {zeros({4, 3, 5})});
  };
  const std::vector<Op> ops{
      [](const Tensor& x) { return get_item(x, {Slice{}, vector_of({2, 0}), Slice{.step = -2}}); },
      [](const Tensor& x) { return take_along_axis(x, argsort(x, 1), 1); },
      [](const Tensor& x) { return take(arange(5), argmax(x)); },
      [](const Tensor& x) { return slice(x, {0, 1, 1}, {-1, 2, 2}); },
      [](const Tensor& x) { return pad(x, {{0, 0}, {2, 1}, {1, 1}}, PadMode::Reflect); },
      [](const Tensor& x) { return repeat(tile(roll(x, 1, 2), {2, 1}), {1, 2, 0, 1, 1}, 2); },
      [](const Tensor& x) { return top_k(cumsum(tril(x), 1), 2).values; },
      [](const Tensor& x) { return quantile(x, 0.3, {1, 2}) + trace(x, 0, 1, 2); },
      [](const Tensor& x) { return digitize(x, arange(4)); },
      [](const Tensor& x) { return einsum("bik,bjk,ij->bj", {x, x, ones({3, 3})}); },
      [](const Tensor& x) { return cdist(tensordot(x, ones({5, 40}), 1), ones({6, 40})); },
  };
  for (std::size_t i = 0; i < ops.size(); ++i) EXPECT_FALSE(mixes_rows(ops[i])) << i;
  EXPECT_TRUE(mixes_rows([](const Tensor& x) { return sort(x, 0); }));
}

TEST(NumpyOps, ReadOnlyConstantsForASizeInsideATrace) {
  const auto masked = function([](const Tensor& x) { return get_item(x, {arange(4) % 2 == 1}); });
  EXPECT_EQ(numbers_in(masked(vector_of({5, 6, 7, 8}))), (Numbers{6, 8}));
  const auto distinct = function([](const Tensor& x) { return unique(x)[0]; });
  EXPECT_TRUE(test::rejects([&] { distinct(arange(3)); }, {"unique", "depends on values"}));
}

// A method that compared all pairs would take 40 GB.
TEST(NumpyOps, SearchLongVectors) {
  std::mt19937 random(1);
  Numbers sequence(200'001), probes(200'000);
  for (Numbers* list : {&sequence, &probes}) std::ranges::generate(*list, [&] { return random() % 300'000; });
  const Tensor unsorted = vector_of(sequence);
  std::ranges::sort(sequence);
  Numbers places = probes, found = probes;
  for (std::int32_t& x : places) x = std::ranges::upper_bound(sequence, x) - sequence.begin();
  for (std::int32_t& x : found) x = std::ranges::binary_search(sequence, x) ? 1 : 0;
  EXPECT_EQ(numbers_in(searchsorted(sort(unsorted), vector_of(probes), SearchSide::Right)), places);
  EXPECT_EQ(numbers_in(isin(vector_of(probes), unsorted)), found);
}

// In the order given, the first product would take 4 TB.
TEST(NumpyOps, EinsumChoosesAnOrderWithSmallProducts) {
  const Tensor column = ones({1 << 20, 1}), row = ones({1, 1 << 20});
  const Tensor product = einsum("ij,jk,k->i", {tile(column, {1, 2}), tile(row, {2, 1}), ravel(row)});
  EXPECT_EQ(min(product).item(), 1 << 21);
}

TEST(NumpyOps, VectorizeOverTheAxesBeforeTheNamedOnes) {
  const auto product = vectorize([](const Tensors& x) { return Tensors{matmul(x[0], x[1])}; }, "(m,n),(n)->(m)");
  EXPECT_TRUE(test::rejects([&] { product({counted({2, 3, 4}), arange(3)}); }, {"'n' has the sizes 4 and 3"}));

  const auto larger = vectorize([](const Tensors& x) { return Tensors{max(stack(x))}; });
  EXPECT_EQ(numbers_in(larger({counted({2, 2}), 2})[0]), (Numbers{2, 2, 2, 3}));
}

}  // namespace
}  // namespace kerata
