#pragma once

#include <cstdint>
#include <optional>

#include "kerata/weight.h"

namespace kerata {

Array draw_uniform(const Shape& shape, std::uint64_t seed, double low, double high);
Array draw_normal(const Shape& shape, std::uint64_t seed, double mean, double stddev);
// Within two standard deviations of the mean.
Array draw_truncated_normal(const Shape& shape, std::uint64_t seed, double mean, double stddev);

// An initializer that draws random numbers, from its own seed if it has one.
class RandomInitializer : public InitializerImpl {
 public:
  explicit RandomInitializer(std::optional<std::int64_t> seed) : seed_(seed) {}

  void describe(Fields& fields) override {
    fields("seed", seed_);
    fields.ignored("dtype");
  }
  Array call(const Shape& shape, std::uint32_t seed) const final { return draw(shape, seed_.value_or(seed)); }

 private:
  virtual Array draw(const Shape& shape, std::uint64_t seed) const = 0;

  std::optional<std::int64_t> seed_;
};

}  // namespace kerata
