#include "nn/initializers/draws.h"

#include <cmath>
#include <limits>

#include "core/random.h"

namespace kerata {
namespace {

// Two numbers from 0 up to 1, for the price of one: a large model's start is spent here.
std::pair<float, float> uniform_pair(RandomStream& stream) {
  const std::uint64_t bits = stream.bits();
  const auto fraction = [](std::uint64_t word) { return static_cast<float>(static_cast<int>(word & 0xffffff)); };
  return {fraction(bits >> 40) * 0x1p-24F, fraction(bits >> 8) * 0x1p-24F};
}

// Marsaglia's polar method. Values beyond `limit` standard deviations are left out.
Array draw_normal_within(float limit, const Shape& shape, std::uint64_t seed, double mean, double stddev) {
  Array array = Array::uninitialized(shape);
  const std::span<float> values = array.mutable_values();
  RandomStream stream(seed);
  for (std::size_t filled = 0; filled < values.size();) {
    const auto [u, v] = uniform_pair(stream);
    const float x = 2 * u - 1, y = 2 * v - 1, radius_squared = x * x + y * y;
    if (radius_squared >= 1 || radius_squared == 0) continue;
    const float scale = std::sqrt(-2 * std::log(radius_squared) / radius_squared);
    for (const float normal : {x * scale, y * scale}) {
      if (std::abs(normal) <= limit && filled < values.size()) values[filled++] = mean + stddev * normal;
    }
  }
  return array;
}

}  // namespace

Array draw_uniform(const Shape& shape, std::uint64_t seed, double low, double high) {
  Array array = Array::uninitialized(shape);
  const std::span<float> values = array.mutable_values();
  const auto start = static_cast<float>(low), width = static_cast<float>(high - low);
  RandomStream stream(seed);
  for (std::size_t i = 0; i + 1 < values.size(); i += 2) {
    const auto [first, second] = uniform_pair(stream);
    values[i] = start + width * first;
    values[i + 1] = start + width * second;
  }
  if (values.size() % 2 == 1) values.back() = start + width * stream.uniform();
  return array;
}

Array draw_normal(const Shape& shape, std::uint64_t seed, double mean, double stddev) {
  return draw_normal_within(std::numeric_limits<float>::infinity(), shape, seed, mean, stddev);
}

Array draw_truncated_normal(const Shape& shape, std::uint64_t seed, double mean, double stddev) {
  return draw_normal_within(2, shape, seed, mean, stddev);
}

}  // namespace kerata
