#include "kerata/array.h"

#include <cmath>

#include "support/testing.h"

namespace kerata {
namespace {

using test::rejects;

TEST(Shape, PrintsAsKerasDoes) {
  EXPECT_EQ(to_string(Shape{}), "()");
  EXPECT_EQ(to_string(Shape{3}), "(3,)");
  EXPECT_EQ(to_string(Shape{kAnySize, 28, 28}), "(None, 28, 28)");
}

TEST(Shape, NegativeAxesCountFromTheEnd) {
  const Shape shape{2, 3, 4};
  EXPECT_EQ(shape[-1], 4);
  EXPECT_EQ(shape.slice(0, -1) + shape.slice(-1), shape);
  EXPECT_EQ(shape.with(-2, 7), Shape({2, 7, 4}));
  EXPECT_TRUE(rejects([&] { shape.resolve(-4); }, {"(2, 3, 4)", "no axis -4"}));
  EXPECT_TRUE(rejects([&] { shape.slice(4); }, {"too few axes"}));
}

TEST(Shape, CountsElementsWithoutOverflow) {
  EXPECT_EQ(Shape{}.elements(), 1);
  EXPECT_EQ(Shape({5, 0}).elements(), 0);
  EXPECT_TRUE(rejects([] { Shape({kAnySize, 2}).elements(); }, {"unknown"}));
  EXPECT_TRUE(rejects([] { Shape({1LL << 32, 1LL << 32}).elements(); }, {"too large"}));
}

TEST(Array, CopiesShareMemoryUntilOneIsWritten) {
  const Array original({2, 2}, {1, 2, 3, 4});
  for (Array alias : {original, original.slice(0, 1), original.reshape({4})}) {
    EXPECT_EQ(alias.bytes().data(), original.bytes().data());
    alias.mutable_values()[0] = 9;
    EXPECT_EQ(alias.at(0), 9);
    EXPECT_EQ(original.at(0), 1);
  }
  Array alone = Array::zeros({4});
  const std::byte* memory = alone.bytes().data();
  EXPECT_EQ(alone.mutable_bytes().data(), memory);
}

TEST(Array, BorrowedMemoryIsNeverWritten) {
  std::byte memory{7};
  Array array = Array::borrow({1}, DType::UInt8, {&memory, [](const std::byte*) {}});
  array.mutable_values<std::uint8_t>()[0] = 1;
  EXPECT_EQ(memory, std::byte{7});
}

TEST(Array, RowsAreSlicedTakenAndJoined) {
  const Array array({3, 2}, {1, 2, 3, 4, 5, 6});
  EXPECT_EQ(array.slice(1, 3), Array({2, 2}, {3, 4, 5, 6}));
  EXPECT_EQ(array.take(std::vector{2, 0, 2}), Array({3, 2}, {5, 6, 1, 2, 5, 6}));
  EXPECT_EQ(concatenate({array.slice(0, 1), array.slice(1, 1), array.slice(1, 3)}), array);
  EXPECT_EQ(array.reshape({-1, 3}).shape(), Shape({2, 3}));
}

TEST(Array, ADividedByteArrayStaysBytes) {
  const Array bytes = Array({2, 2}, {0, 51, 102, 255}).astype(DType::UInt8);
  const Array divided = bytes / 255;
  EXPECT_EQ(divided, bytes.astype(DType::Float32) / 255);
  for (const Array& derived :
       {divided.slice(0, 1), divided.reshape({4}), divided.take(std::vector{0}), concatenate({divided, divided})}) {
    EXPECT_EQ(derived.stored().dtype(), DType::UInt8);
    EXPECT_EQ(derived.at(1), 0.2F);
  }
  EXPECT_EQ(concatenate({divided, bytes / 51}).to_vector(), (std::vector<float>{0, 0.2F, 0.4F, 1, 0, 1, 2, 5}));
  Array written = divided;
  written.mutable_values()[0] = 0.5F;
  EXPECT_EQ(written, Array({2, 2}, {0.5F, 0.2F, 0.4F, 1}));
  EXPECT_EQ(divided.at(0), 0);
}

TEST(Array, FloatsSaturateOnTheirWayToIntegers) {
  const Array array({5}, {-1.9F, 300, NAN, 1e20F, -INFINITY});
  EXPECT_EQ(array.to_vector<std::uint8_t>(), (std::vector<std::uint8_t>{0, 255, 0, 255, 0}));
  EXPECT_EQ(array.to_vector<std::int32_t>(), (std::vector{-1, 300, 0, INT32_MAX, INT32_MIN}));
}

TEST(Array, MisuseIsNamed) {
  const Array array = Array::zeros({3, 2});
  EXPECT_TRUE(rejects([] { Array({3}, {1, 2}); }, {"3 values", "2 were given"}));
  EXPECT_TRUE(rejects([] { Array().bytes(); }, {"undefined"}));
  EXPECT_TRUE(rejects([] { Array::zeros({1LL << 46}); }, {"too large for memory"}));
  EXPECT_TRUE(rejects([&] { array.values<std::int32_t>(); }, {"float32", "int32"}));
  EXPECT_TRUE(rejects([&] { array.item(); }, {"(3, 2)"}));
  EXPECT_TRUE(rejects([&] { array.at(6); }, {"no element 6"}));
  EXPECT_TRUE(rejects([&] { array.reshape({-1, 4}); }, {"cannot reshape (3, 2)"}));
  EXPECT_TRUE(rejects([&] { array.slice(2, 4); }, {"3 rows"}));
  EXPECT_TRUE(rejects([&] { array.take(std::vector{-1}); }, {"row -1"}));
  EXPECT_TRUE(rejects([&] { concatenate({array, Array::zeros({3})}); }, {"(3, 2)", "(3,)"}));
}

TEST(ToCategorical, MakesOneHotRows) {
  EXPECT_EQ(to_categorical(Array({2}, {1, 0})), Array({2, 2}, {0, 1, 1, 0}));
  EXPECT_EQ(to_categorical(Array({2, 1}, {1, 0}), 3), Array({2, 3}, {0, 1, 0, 1, 0, 0}));
}

TEST(ToCategorical, NamesTheRowOfABadLabel) {
  for (const float label : {-1.0F, 3.0F, 0.5F, NAN}) {
    EXPECT_TRUE(rejects([&] { to_categorical(Array({2}, {0, label}), 3); }, {"row 1", "0 to 2"})) << label;
  }
}

}  // namespace
}  // namespace kerata
