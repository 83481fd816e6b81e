#include "backends/cpu/products/feed.h"

#include <bit>
#include <unordered_set>

#include "graph/ops.h"

namespace kerata::backends::cpu {

graph::Values members_behind(const graph::Values& members, const graph::Values& values) {
  std::unordered_set<graph::Value> needed;
  for (const graph::Value& value : values) needed.insert(without_reshapes(value));
  graph::Values found;
  for (auto member = members.rbegin(); member != members.rend(); ++member) {
    if (needed.erase(*member) == 0) continue;
    found.push_back(*member);
    for (const graph::Value& operand : (*member)->operands) needed.insert(without_reshapes(operand));
  }
  std::ranges::reverse(found);
  return found;
}

Feed Feed::by_rows(StepBuilder& step, const Group& group, const graph::Value& images, std::int64_t rows) {
  const auto slots = std::bit_ceil(static_cast<std::uint64_t>(std::min(rows, images->shape()[1])));
  Feed feed(step, group, images, images->shape().slice(2).elements(), static_cast<std::int64_t>(slots));
  // No output may overwrite what these rows come from, since other threads read them too.
  const graph::Values members = members_behind(group.members, {images});
  if (members.empty()) step.read(images);
  for (const graph::Value& member : members) {
    for (const graph::Value& operand : member->operands) {
      if (std::ranges::count(members, without_reshapes(operand)) == 0) step.read_view(without_reshapes(operand));
    }
  }
  return feed;
}

Feed Feed::in_order(StepBuilder& step, const Group& group, const graph::Value& images, std::int64_t most) {
  return {step, group, images, most, 1};
}

Feed::Feed(StepBuilder& step, const Group& group, const graph::Value& images, std::int64_t slot_floats,
           std::int64_t slots)
    : slot_floats_(slot_floats), slots_(slots) {
  graph::Values members = members_behind(group.members, {images});
  if (members.empty()) {
    place_ = step.read_in_order(images);
    return;
  }
  // An expression yields what a reduction would add up.
  prologue_.emplace(
      step, Group{.anchor = graph::reduce(images, graph::Reduction::Sum, {0, 1, 2, 3}), .members = std::move(members)});
  room_ = step.reserve_scratch(slots * slot_floats * 4);
  held_ = step.reserve_scratch(slots * std::int64_t{sizeof(std::int64_t)});
}

Feed::Reader::Reader(const Feed& feed, const Frame& frame, std::byte* scratch)
    : feed_(&feed),
      room_(reinterpret_cast<float*>(scratch + feed.room_)),
      held_(reinterpret_cast<std::int64_t*>(scratch + feed.held_)) {
  if (feed.prologue_) {
    std::fill_n(held_, feed.slots_, -1);
    evaluator_.emplace(*feed.prologue_, frame, scratch);
  } else {
    stored_ = frame.at<float>(feed.place_);
  }
}

const float* Feed::Reader::computed_row(std::int64_t number) {
  const std::int64_t slot = number & (feed_->slots_ - 1), floats = feed_->slot_floats_;
  float* row = room_ + slot * floats;
  return std::exchange(held_[slot], number) == number ? row : compute(number * floats, (number + 1) * floats, row);
}

const float* Feed::Reader::compute(std::int64_t begin, std::int64_t end, float* target) {
  evaluator_->yield_to(target, begin, end - begin);
  return target;
}

}  // namespace kerata::backends::cpu
