#include "tensor/index_checks.h"

#include <cmath>
#include <limits>

#include "graph/ops.h"
#include "kerata/ops.h"
#include "tensor/eager.h"
#include "tensor/lowering.h"
#include "tensor/trace.h"

namespace kerata::tensor {
namespace {

// Whether the graph itself shows that all are whole numbers from 0 up to `count`.
bool are_plainly_below(graph::Value indices, std::int64_t count, const IndexChecks& checks) {
  using graph::Op;
  constexpr std::int64_t kMostExactInFloat = 1 << 24;
  for (;; indices = indices->operands[0]) {
    if (const auto known = checks.checked_by_host.find(indices); known != checks.checked_by_host.end()) {
      return known->second <= count;
    }
    if (const auto number = graph::splat_value(indices)) {
      return *number >= 0 && *number < static_cast<double>(count) && *number == std::floor(*number);
    }
    const Op op = indices->op;
    if (op == Op::Iota) return indices->shape()[indices->get<int>()] <= count;
    const bool converts_exactly = op == Op::Convert && size_of(indices->dtype()) == 4 &&
                                  (is_integer(indices->dtype()) || count <= kMostExactInFloat);
    if (!converts_exactly && op != Op::Reshape && op != Op::Broadcast && op != Op::Transpose && op != Op::Slice) {
      return false;
    }
  }
}

Tensor record_check(const Tensor& indices, IndexRule rule) {
  IndexChecks& checks = Trace::current()->index_checks;
  Tensor given = cast(indices, DType::Int32);
  if (indices.shape().elements() == 0 || are_plainly_below(node(indices), rule.count, checks)) return given;

  const bool wraps = rule.from_end_of != 0 && kind_of(indices.dtype()) != DTypeKind::Unsigned;
  Tensor resolved = wraps ? where(given < 0, given + rule.from_end_of, given) : given;
  const Tensor values = stop_gradient(cast(indices, DType::Float32));
  Tensor is_good = (resolved >= 0) & (resolved < rule.count);
  if (is_float(indices.dtype())) is_good = is_good & (rule.whole ? given == values : isfinite(values));

  checks.faults.push_back(max(where(is_good, kNoFault, maximum(values, std::numeric_limits<float>::lowest()))));
  rule.place = checks.place;
  checks.rules.push_back(std::move(rule));
  return resolved;
}

}  // namespace

Tensor checked_indices(const Tensor& indices, const IndexRule& rule) {
  return evaluate([&] { return Tensors{record_check(indices, rule)}; }).front();
}

void trust_indices(const Tensor& indices, std::int64_t count) {
  if (Trace* trace = Trace::current()) trace->index_checks.checked_by_host[node(indices)] = count;
}

IndexCheckPlace::IndexCheckPlace(std::string_view place) {
  if (Trace::current() == nullptr) return;  // Each check then throws at once, through its callers.
  checks_ = &Trace::current()->index_checks;
  earlier_length_ = checks_->place.size();
  checks_->place += fmt::format("{}: ", place);
}

IndexCheckPlace::~IndexCheckPlace() {
  if (checks_ != nullptr) checks_->place.resize(earlier_length_);
}

Tensor report_of(const IndexChecks& checks) {
  const Shape shape{num_replicas(), kReportSize};
  Tensor own = zeros(shape);
  for (std::size_t number = checks.rules.size(); number > 0; --number) {
    const Tensor& fault = checks.faults[number - 1];
    own = where(fault != kNoFault, where(iota(shape, 1) == 0, number, fault), own);
  }
  return all_reduce(where(iota(shape, 0) == replica_id(), own, 0));
}

void throw_if_reported(std::span<const float> report, const std::vector<IndexRule>& rules) {
  for (; !report.empty(); report = report.subspan(kReportSize)) {
    if (report[0] == 0) continue;
    if (!(report[0] >= 1 && report[0] <= static_cast<float>(rules.size()))) reject("an index is out of range");
    const IndexRule& rule = rules[static_cast<std::size_t>(report[0]) - 1];
    if (!rule.message.empty()) reject("{}{}", rule.place, rule.message);
    const std::int64_t back = rule.from_end_of;
    reject("{}the {} {} is out of range: only {}from 0 to {} are allowed{}", rule.place, rule.noun,
           std::isnan(report[1]) ? "NaN" : fmt::to_string(report[1]), rule.whole ? "whole numbers " : "those ",
           rule.count - 1,
           back == 0 ? "" : fmt::format(", or from {} to {} to count from the end", -back, rule.count - 1 - back));
  }
}

}  // namespace kerata::tensor
