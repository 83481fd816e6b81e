#include "core/random.h"

#include <cmath>
#include <numbers>
#include <random>

#include "kerata/seed.h"

namespace kerata {
namespace {

RandomStream& thread_seeds() {
  thread_local RandomStream seeds(std::random_device{}());
  return seeds;
}

}  // namespace

float RandomStream::normal() {
  const float radius = std::sqrt(-2 * std::log(1 - uniform()));
  return radius * std::cos(2 * std::numbers::pi_v<float> * uniform());
}

void set_random_seed(std::uint64_t seed) { thread_seeds() = RandomStream(seed); }

std::uint32_t next_seed() { return static_cast<std::uint32_t>(thread_seeds().bits()); }

}  // namespace kerata
