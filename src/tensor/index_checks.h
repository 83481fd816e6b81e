#pragma once

#include <limits>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/format.h"
#include "graph/node.h"
#include "kerata/tensor.h"

// A device cannot throw. So a function that computes indices also computes a report of any that is out of range, leaves
// its variables as they were if there is one, and the host reads the report after each run.
namespace kerata::tensor {

// The values that an index may have: from 0 up to `count`.
struct IndexRule {
  std::int64_t count = 0;
  std::string noun = "index";
  std::int64_t from_end_of = 0;  // If not 0, this is first added to a negative index.
  bool whole = false;            // Whether a fraction is a fault. Otherwise it is cut off.
  std::string message{};         // If not empty, what an error says in place of the range.
  std::string place{};           // What an error starts with.
};

inline constexpr double kNoFault = -std::numeric_limits<double>::infinity();

// What one trace has to check.
struct IndexChecks {
  std::vector<IndexRule> rules;
  Tensors faults;  // For each rule a float32 scalar: a value that breaks it, or kNoFault.
  std::unordered_map<graph::Value, std::int64_t> checked_by_host;  // Each with its count.
  std::string place;                                               // Of what is being traced.
};

// `indices` as int32, in the rule's range. If one is not, the computation ends in an InputError.
Tensor checked_indices(const Tensor& indices, const IndexRule& rule);

// Spares the trace a check of `indices`, which the host has found to be whole numbers from 0 up to `count`.
void trust_indices(const Tensor& indices, std::int64_t count);

// While one lives, the errors of the checks that are traced start with `place`.
class IndexCheckPlace {
 public:
  explicit IndexCheckPlace(std::string_view place);
  IndexCheckPlace(const IndexCheckPlace&) = delete;
  IndexCheckPlace& operator=(const IndexCheckPlace&) = delete;
  ~IndexCheckPlace();

 private:
  IndexChecks* checks_ = nullptr;
  std::size_t earlier_length_ = 0;
};

// Like with_context(), also for the errors that come only when what `work` traces is run.
template <class Work>
decltype(auto) in_place(std::string_view place, Work&& work) {
  const IndexCheckPlace named(place);
  return with_context(place, work);
}

// The elements of a report, for each replica: the number of the broken rule, from 1, and the value that broke it.
inline constexpr std::int64_t kReportSize = 2;

// The report of all replicas, which is zeros if nothing is wrong.
Tensor report_of(const IndexChecks& checks);
// Throws the InputError that a report stands for, if any.
void throw_if_reported(std::span<const float> report, const std::vector<IndexRule>& rules);

}  // namespace kerata::tensor
