#pragma once

#include <cstdint>

namespace kerata {

// SplitMix64's finalizer: neighbouring inputs give unrelated outputs.
constexpr std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

constexpr std::uint64_t hash_combine(std::uint64_t hash, std::uint64_t value) {
  return scramble(scramble(hash + 0x9e3779b97f4a7c15) ^ value);
}

// Random numbers on the host. Unlike <random>'s distributions, they are the same with every standard library.
class RandomStream {
 public:
  explicit RandomStream(std::uint64_t seed) : state_(scramble(seed)) {}

  std::uint64_t bits() { return scramble(state_ += 0x9e3779b97f4a7c15); }
  // From 0 up to, but not including, `limit`, which is below 2^32.
  std::uint32_t below(std::uint32_t limit) { return static_cast<std::uint32_t>(bits() % limit); }
  // From 0 up to, but not including, 1.
  float uniform() { return static_cast<float>(bits() >> 40) * 0x1p-24F; }
  // Mean 0, standard deviation 1.
  float normal();

 private:
  std::uint64_t state_;
};

}  // namespace kerata
