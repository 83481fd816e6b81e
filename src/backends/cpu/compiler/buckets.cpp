#include "backends/cpu/compiler/buckets.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "graph/transform.h"

namespace kerata::backends::cpu {
namespace {

// Enough that the latency of a message does not show. A larger array has a bucket of its own, and is not copied.
constexpr std::int64_t kBucketBytes = 1 << 20;

// For each group, those whose results it reads.
std::vector<std::vector<int>> inputs_of_groups(const std::vector<Group>& groups) {
  std::unordered_map<const graph::Node*, int> group_of;
  std::vector<std::vector<int>> inputs(groups.size());
  for (int i = 0; i < std::ssize(groups); ++i) {
    const graph::Values members = groups[i].nodes();
    for (const graph::Value& member : members) {
      for (const graph::Value& operand : member->operands) {
        const auto found = group_of.find(under_views(operand));
        if (found != group_of.end()) inputs[i].push_back(found->second);
      }
    }
    for (const graph::Value& member : members) group_of[member.get()] = i;
  }
  return inputs;
}

// By the longest chain of groups that leads to each. The last layer's gradient thus comes before the first's.
std::vector<int> shallowest_first(const std::vector<std::vector<int>>& inputs) {
  std::vector<int> depths(inputs.size()), order(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    for (const int input : inputs[i]) depths[i] = std::max(depths[i], depths[input] + 1);
  }
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int group) { return depths[group]; });
  return order;
}

bool has_room_for(const Bucket& bucket, const graph::Value& node) {
  std::int64_t bytes = node->type.bytes();
  for (const graph::Value& member : bucket) bytes += member->type.bytes();
  return node->op == graph::Op::AllReduce && bucket[0]->op == node->op && bucket[0]->dtype() == node->dtype() &&
         bytes <= kBucketBytes;
}

}  // namespace

std::vector<Bucket> fill_buckets(const std::vector<Group>& groups) {
  const std::vector<std::vector<int>> inputs = inputs_of_groups(groups);
  std::vector<Bucket> buckets;
  std::vector<std::size_t> buckets_needed(groups.size());  // The first so many.
  for (const int i : shallowest_first(inputs)) {
    for (const int input : inputs[i]) buckets_needed[i] = std::max(buckets_needed[i], buckets_needed[input]);
    const graph::Value& node = groups[i].anchor;
    if (!node || !communicates(*node)) continue;
    if (buckets_needed[i] == buckets.size() || !has_room_for(buckets.back(), node)) buckets.emplace_back();
    buckets.back().push_back(node);
    buckets_needed[i] = buckets.size();
  }
  return buckets;
}

}  // namespace kerata::backends::cpu
