#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <random>

#include "backends/cpu/cpu_backend.h"
#include "graph/ops.h"

namespace kerata::test {

// A graph's parameters, with a seeded argument for each.
class RandomInputs {
 public:
  explicit RandomInputs(std::uint64_t seed) : random_(seed) {}

  // From `low` to `high`, both included.
  std::int64_t between(std::int64_t low, std::int64_t high);
  graph::Value of(const Array& argument);
  // From -1 to 1, but for a share of zeros.
  graph::Value floats(const Shape& shape, double zeros = 0);

  // Rounds the float arguments so far to bfloat16, and has the products computed in that precision.
  void use_bf16();

  Precision precision = Precision::F32;
  graph::Values parameters;
  Arrays arguments;

 private:
  std::mt19937_64 random_;
};

// Sets the thread count while it lives.
class WithThreads {
 public:
  explicit WithThreads(int count) { backends::cpu::set_thread_count(count); }
  WithThreads(const WithThreads&) = delete;
  WithThreads& operator=(const WithThreads&) = delete;
  ~WithThreads() { backends::cpu::set_thread_count(0); }
};

// A sum's rounding error follows the size of its terms, so each element is judged against the largest of its array.
::testing::AssertionResult close_to(const Array& actual, const Array& expected);

backends::Backend& cpu_backend();
backends::Buffers upload_to_cpu(const Arrays& arrays);
Arrays run_on_cpu(const graph::Graph& graph, const Arrays& arguments, int state = 0, std::int64_t repeats = 1,
                  Precision precision = Precision::F32);

// Expects the reference evaluator's results with each instruction set that this machine has, on one and three threads.
void expect_reference_results(const RandomInputs& inputs, const graph::Values& results, int state = 0,
                              std::int64_t repeats = 1);

}  // namespace kerata::test
