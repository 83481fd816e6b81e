#include "kerata/kerata.h"
#include "support/testing.h"

// The expected values are those of Keras 3.16 with TensorFlow.
namespace kerata::test {
namespace {

Array numbers_row(const std::vector<std::int32_t>& values) { return {{1, std::ssize(values)}, values}; }

std::vector<float> looked_up(const Layer& layer, const std::vector<std::int32_t>& values) {
  return layer(Tensor(numbers_row(values))).to_array().to_vector();
}

TEST(IntegerLookup, GivesKerassIndices) {
  const std::vector<std::int64_t> known{12, 36, 1138, 42};
  EXPECT_EQ(looked_up(IntegerLookup({.vocabulary = known}), {12, 1138, 42, 1000}), (std::vector<float>{1, 3, 4, 0}));
  EXPECT_EQ(
      looked_up(IntegerLookup({.num_oov_indices = 2, .mask_token = 0, .vocabulary = known}), {0, 37, 1000, -3, 36}),
      (std::vector<float>{0, 2, 1, 2, 4}));
  EXPECT_EQ(looked_up(IntegerLookup({.vocabulary = known, .invert = true}), {1, 4, 0, 9}),
            (std::vector<float>{12, 42, -1, -1}));
  EXPECT_EQ(looked_up(IntegerLookup({.mask_token = 0, .vocabulary = known, .output_mode = "count"}), {0, 42, 42, 7}),
            (std::vector<float>{1, 0, 0, 0, 2}));
  EXPECT_THROW(looked_up(IntegerLookup({.num_oov_indices = 0, .vocabulary = known}), {13}), InputError);
}

TEST(Adapt, FindsAVocabularyAndBoundaries) {
  const IntegerLookup lookup({.max_tokens = 3});
  EXPECT_THROW(looked_up(lookup, {5}), InputError);
  lookup.adapt(numbers_row({3, 5, 5, 9}));
  EXPECT_EQ(looked_up(lookup, {5, 9, 3}), (std::vector<float>{1, 2, 0}));
  EXPECT_THROW(lookup.adapt(numbers_row({1})), InputError);

  const Discretization bins({.num_bins = 3});
  bins.adapt(arange(9).to_array());
  EXPECT_EQ(looked_up(bins, {1, 2, 4, 5}), (std::vector<float>{0, 1, 1, 2}));
}

}  // namespace
}  // namespace kerata::test
