#include <cmath>
#include <numeric>

#include "core/format.h"
#include "core/limits.h"
#include "kerata/ops.h"
#include "support/testing.h"

namespace kerata {
namespace {

// Every pattern of 16 bits, and for the 32-bit types each beside two others, among them the ties of rounding.
Array many_values(DType dtype) {
  std::vector<std::uint32_t> words(3 * 65536 + 5);
  for (std::uint32_t i = 0; i < words.size(); ++i) {
    words[i] = size_of(dtype) < 4 ? i : i % 3 == 0 ? i / 3 : i / 3 << 16 | (i % 3 == 1 ? 0x8000 : 0x1000);
  }
  const Array numbers({std::ssize(words)}, words);
  if (!is_float(dtype)) return numbers.astype(dtype);
  const Array bits = numbers.astype(size_of(dtype) == 4 ? DType::UInt32 : DType::UInt16);
  Array floats = Array::uninitialized(bits.shape(), dtype);
  std::ranges::copy(bits.bytes(), floats.mutable_bytes().begin());
  return floats;
}

// A device takes a number too small for a normal float32 for 0.
bool is_subnormal(float value) { return std::fpclassify(value) == FP_SUBNORMAL; }

TEST(DTypes, TensorsAreConvertedAsArraysAre) {
  for (const DType from : kAllDTypes) {
    const Array x = many_values(from);
    const std::vector<float> given = x.to_vector();
    for (const DType to : kAllDTypes) {
      const Array found = cast(x, to).to_array(), wanted = x.astype(to);
      if (found == wanted) continue;
      const std::vector<float> ours = found.to_vector(), exact = wanted.to_vector();
      for (std::size_t i = 0; i < given.size(); ++i) {
        if (is_subnormal(given[i]) || (std::isnan(ours[i]) && std::isnan(exact[i]))) continue;
        ASSERT_EQ(found.at(i), wanted.at(i)) << to_string(from) << " " << x.at(i) << " to " << to_string(to);
      }
    }
  }
}

TEST(DTypes, MovingKeepsEveryBit) {
  for (const DType dtype : kAllDTypes) {
    const Array x = many_values(dtype);
    const Tensor is_odd = arange(x.size()) % 2 == 1, reversed = flip(x, 0).to_array();
    EXPECT_EQ(where(is_odd, x, flip(reversed, 0)).to_array(), x) << to_string(dtype);
  }
}

TEST(DTypes, HaveTheirLimits) {
  EXPECT_EQ(limits_of(DType::Float16).max, 65504);
  EXPECT_EQ(limits_of(DType::Float16).smallest_normal, 0x1p-14);
  EXPECT_EQ(limits_of(DType::BFloat16).epsilon, 0x1p-7);
  EXPECT_EQ(limits_of(DType::Float32).lowest, std::numeric_limits<float>::lowest());
  EXPECT_EQ(limits_of(DType::Int16).lowest, -32768);
}

TEST(DTypes, ANumberMustFitTheIntegersThatItMeets) {
  EXPECT_EQ((ones({}, DType::Int8) + -128).item(), -127);
  EXPECT_TRUE(test::rejects([] { ones({}, DType::Int8) + 128; }, {"128", "int8", "-128 to 127"}));
  EXPECT_TRUE(test::rejects([] { ones({}, DType::UInt32) & -1; }, {"-1", "uint32"}));
  EXPECT_TRUE(test::rejects([] { arange(3) * (1LL << 40); }, {"1099511627776", "int32"}));
  EXPECT_TRUE(test::rejects([] { Tensor(1LL << 40).to_array(); }, {"1099511627776"}));
  EXPECT_TRUE(test::rejects([] { Array::full({2}, 65536, DType::UInt16); }, {"65536", "uint16"}));
  EXPECT_EQ((ones({}) * (1LL << 40)).item(), 0x1p40);
  EXPECT_EQ((Tensor(4000000000U) + 1).item(), 4000000001);
}

TEST(DTypes, IntegersAreComparedExactlyWithAnyNumber) {
  const Tensor largest = full({}, 4294967295U, DType::UInt32), byte = full({}, 44, DType::UInt8);
  EXPECT_EQ((largest < 1LL << 32).item(), 1);
  EXPECT_EQ((largest == -1).item(), 0);
  EXPECT_EQ((-1 < largest).item(), 1);
  EXPECT_EQ((byte == 300).item(), 0);
}

TEST(DTypes, ArraysNarrow64BitData) {
  EXPECT_EQ(Array({2}, std::vector<std::int64_t>{-5, 1 << 30}), Array({2}, std::vector{-5, 1 << 30}));
  EXPECT_EQ(Array({1}, std::vector<std::uint64_t>{4000000000}), Array({1}, std::vector{4000000000U}));
  EXPECT_EQ(Array({1}, std::vector{0.1}), Array({1}, {0.1F}));
  EXPECT_TRUE(test::rejects([] { Array({2}, std::vector<std::int64_t>{0, 1LL << 31}); }, {"element 1", "int32"}));
  EXPECT_TRUE(test::rejects([] { Array({1}, std::vector{1e39}); }, {"element 0", "float32"}));
}

TEST(DTypes, AssigningOperatorsLeaveCopiesAlone) {
  const Tensor start = full({}, 6, DType::UInt8);
  Tensor x = start;
  x <<= 6;
  x |= ~start;
  x -= 9;
  EXPECT_EQ(x.to_array(), Array::scalar(240, DType::UInt8));
  EXPECT_EQ(start.item(), 6);
  EXPECT_EQ((!start).item(), 0);
}

}  // namespace
}  // namespace kerata
