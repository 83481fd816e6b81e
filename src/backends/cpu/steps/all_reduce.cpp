#include "backends/cpu/steps/all_reduce.h"

#include <cstring>
#include <numeric>

#include "backends/collectives.h"
#include "backends/cpu/compiler/buckets.h"
#include "backends/cpu/steps/steps.h"
#include "core/format.h"
#include "core/random.h"

namespace kerata::backends::cpu {
namespace {

void copy_unless_in_place(const Frame& frame, Place to, Place from, std::int64_t bytes) {
  if (frame.at(to) != frame.at(from)) std::memcpy(frame.at(to), frame.at(from), bytes);
}

// The slot for the bucket's sums, side by side. Each all-reduce is a view of it.
Slot define_sums(Lowering& lowering, const Bucket& bucket) {
  const Slot slot = lowering.add_slot({});
  std::int64_t offset = 0;
  for (const graph::Value& node : bucket) {
    lowering.define_within(node, slot, offset);
    offset += node->shape().elements();
    lowering.slots[slot].bytes += node->type.bytes();
  }
  return slot;
}

// Gives the number of the step that starts the sum.
std::size_t lower_bucket(Lowering& lowering, const Bucket& bucket, Slot sums) {
  Collectives* collectives = lowering.settings().collectives;
  const std::int64_t bytes = lowering.slots[sums].bytes;
  const auto ticket = std::make_shared<Collectives::Ticket>();

  StepBuilder start(lowering, fmt::format("all_reduce start, {} in {} arrays", format_bytes(bytes), bucket.size()));
  std::vector<std::pair<Place, std::int64_t>> parts;
  for (const graph::Value& node : bucket)
    parts.emplace_back(start.read_in_order(node->operands[0]), node->type.bytes());
  const Place buffer = start.write_bytes(bytes);
  lowering.slots[buffer.slot].in_flight = true;
  if (parts.size() == 1) start.allow_overwrite(buffer, parts[0].first);
  start.finish([=, dtype = bucket[0]->dtype()](const Frame& frame) {
    Place to = buffer;
    for (const auto& [from, size] : parts) {
      copy_unless_in_place(frame, to, from, size);
      to.offset += size;
    }
    *ticket = collectives->start_sum({frame.at(buffer), static_cast<std::size_t>(bytes)}, dtype);
  });

  lowering.steps.push_back({.name = fmt::format("all_reduce wait, {}", format_bytes(bytes)),
                            .run =
                                [=](const Frame& frame) {
                                  collectives->wait(*ticket);
                                  copy_unless_in_place(frame, {sums}, buffer, bytes);
                                },
                            .reads = {buffer.slot},
                            .writes = {sums},
                            .overwrites = {{sums, buffer.slot}}});
  return lowering.steps.size() - 2;
}

// Makes each of these steps come after the one before, by an empty slot that one writes and the next reads.
void keep_in_order(Lowering& lowering, const std::vector<std::size_t>& steps) {
  for (std::size_t i = 1; i < steps.size(); ++i) {
    const Slot baton = lowering.add_slot({});
    lowering.steps[steps[i - 1]].writes.push_back(baton);
    lowering.steps[steps[i]].reads.push_back(baton);
  }
}

// Of the steps that are ready, the scheduler takes the one listed first.
void list_by_bucket(Lowering& lowering, const std::vector<std::size_t>& starts) {
  std::vector<Step>& steps = lowering.steps;
  constexpr std::size_t kNone = -1;
  std::vector<std::size_t> writers(lowering.slots.size(), kNone), first_bucket(steps.size(), kNone);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    for (const Slot slot : steps[i].writes) writers[slot] = i;
  }
  for (std::size_t bucket = 0; bucket < starts.size(); ++bucket) {
    for (std::vector<std::size_t> needed{starts[bucket]}; !needed.empty();) {
      const std::size_t step = needed.back();
      needed.pop_back();
      if (step == kNone || first_bucket[step] != kNone) continue;
      first_bucket[step] = bucket;
      for (const Slot slot : steps[step].reads) needed.push_back(writers[slot]);
    }
  }
  std::vector<std::size_t> order(steps.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t step) { return first_bucket[step]; });
  std::vector<Step> listed;
  listed.reserve(steps.size());
  for (const std::size_t step : order) listed.push_back(std::move(steps[step]));
  steps = std::move(listed);
}

// Ranks that summed different buckets with each other would hang, or go wrong in silence.
void expect_same_on_all_ranks(Collectives& collectives, const std::vector<Bucket>& buckets) {
  std::uint64_t hash = 0;
  for (const Bucket& bucket : buckets) {
    hash = hash_combine(hash, bucket.size());
    for (const graph::Value& node : bucket) hash = hash_combine(hash, node->type.bytes());
  }
  if (!all_equal(exchange(collectives, "compiling", static_cast<std::int64_t>(hash)))) {
    reject("the ranks disagree on the computation: they would sum different arrays");
  }
}

}  // namespace

void lower_across_ranks(Lowering& lowering, const std::vector<Group>& groups) {
  const std::vector<Bucket> buckets = fill_buckets(groups);
  if (!buckets.empty()) expect_same_on_all_ranks(*lowering.settings().collectives, buckets);
  const auto has_own_step = [](const Bucket& bucket) { return bucket[0]->op != graph::Op::AllReduce; };

  std::vector<Slot> sums;
  sums.reserve(buckets.size());
  for (const Bucket& bucket : buckets) sums.push_back(has_own_step(bucket) ? 0 : define_sums(lowering, bucket));
  std::unordered_map<graph::Value, std::size_t> last_steps;
  for (const Group& group : groups) {
    if (group.anchor && group.anchor->op == graph::Op::AllReduce) continue;
    group.kernel->lower(lowering, group);
    last_steps[group.anchor] = lowering.steps.size() - 1;
  }
  std::vector<std::size_t> starts;
  starts.reserve(buckets.size());
  for (std::size_t i = 0; i < buckets.size(); ++i) {
    starts.push_back(has_own_step(buckets[i]) ? last_steps.at(buckets[i][0])
                                              : lower_bucket(lowering, buckets[i], sums[i]));
  }
  keep_in_order(lowering, starts);
  list_by_bucket(lowering, starts);
}

// Without collectives there is one replica, whose value is the sum.
extern const Kernel kLoneReplicaKernel{
    .lower = [](Lowering& lowering, const Group& group) { lowering.alias(group.anchor, group.anchor->operands[0]); }};

}  // namespace kerata::backends::cpu
