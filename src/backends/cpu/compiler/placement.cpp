#include "backends/cpu/compiler/placement.h"

#include <algorithm>
#include <optional>
#include <unordered_set>

#include "backends/cpu/compiler/view.h"
#include "backends/cpu/steps/row_kernel.h"

namespace kerata::backends::cpu {
namespace {

using graph::Op;

// A smaller array is copied within a cache, and a shorter stretch would take a call for a few bytes.
constexpr std::int64_t kLeastPlacedBytes = 256 << 10, kLeastPlacedColumns = 8;

// If it cuts one axis alone.
std::optional<Columns> columns_of_slice(const graph::Node& slice) {
  const Shape& whole = slice.operands[0]->shape();
  const auto& spec = slice.get<graph::SliceSpec>();
  for (int axis = 0; axis < whole.rank(); ++axis) {
    if (slice.shape()[axis] == whole[axis]) continue;
    if (slice.shape() != whole.with(axis, slice.shape()[axis]) || spec.stride[axis] != 1) break;
    const std::int64_t unit = whole.slice(axis + 1).elements();
    return Columns{spec.start[axis] * unit, slice.shape()[axis] * unit, whole[axis] * unit};
  }
  return std::nullopt;
}

class PlacementFinder {
 public:
  explicit PlacementFinder(const std::vector<Group>& groups) {
    for (const Group& group : groups) {
      if (group.kernel == &kRowKernel) continue;  // It keeps some of its arrays as tiles.
      for (const graph::Value& output : group.outputs) {
        if (output->type.bytes() >= kLeastPlacedBytes && size_of(output->dtype()) == 4) found_[output];
      }
    }
  }

  bool has_candidates() const { return !found_.empty(); }

  void note_read(const graph::Value& operand) {
    const graph::Value *source = &without_reshapes(operand), *view = nullptr;
    while (is_view(**source)) {
      view = source;
      source = &without_reshapes((*view)->operands[0]);
    }
    const auto found = found_.find(*source);
    if (found == found_.end()) return;
    const std::optional<Columns> cut =
        view != nullptr && (*view)->op == Op::Slice ? columns_of_slice(**view) : std::nullopt;
    // A slice of whole rows is contiguous as it is.
    if (!cut || cut->count < kLeastPlacedColumns || cut->row_length == (*source)->shape().elements()) {
      found->second.is_needed_whole = true;
    } else if (slices_.insert(view->get()).second) {
      found->second.all.push_back({*view, *cut, {0, cut->count, cut->count}});
    }
  }

  void note_concatenation(const graph::Value& node) {
    const std::vector<Columns> parts = columns_of_parts(*node);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const auto found = found_.find(without_reshapes(node->operands[i]));
      if (found == found_.end() || parts[i].count < kLeastPlacedColumns) {
        note_read(node->operands[i]);
      } else {
        found->second.all.push_back({node, {0, parts[i].count, parts[i].count}, parts[i]});
      }
    }
  }

  // Slices are stored instead of their array, never beside it, and only if that takes no more memory.
  std::unordered_map<graph::Value, Placements> finish() && {
    const auto is_slice = [](const Placement& placement) { return placement.target->op == Op::Slice; };
    for (auto& [value, placements] : found_) {
      std::int64_t bytes = 0;
      for (const Placement& placement : placements.all)
        bytes += is_slice(placement) ? placement.target->type.bytes() : 0;
      placements.is_needed_whole |= bytes > value->type.bytes();
      if (placements.is_needed_whole) std::erase_if(placements.all, is_slice);
    }
    std::erase_if(found_, [](const auto& entry) { return entry.second.all.empty(); });
    return std::move(found_);
  }

 private:
  std::unordered_map<graph::Value, Placements> found_;
  std::unordered_set<const graph::Node*> slices_;
};

}  // namespace

std::vector<Columns> columns_of_parts(const graph::Node& concatenation) {
  const int axis = concatenation.get<int>();
  std::vector<Columns> parts;
  parts.reserve(concatenation.operands.size());
  for (const graph::Value& operand : concatenation.operands) {
    parts.push_back({parts.empty() ? 0 : parts.back().first + parts.back().count,
                     operand->shape().slice(axis).elements(), concatenation.shape().slice(axis).elements()});
  }
  return parts;
}

std::unordered_map<graph::Value, Placements> find_placements(const std::vector<Group>& groups,
                                                             const graph::Values& results) {
  PlacementFinder finder(groups);
  if (!finder.has_candidates()) return {};
  // A result may be written over a parameter, which takes one step that comes after the parameter's readers.
  std::unordered_set<const graph::Node*> leaving;
  for (const graph::Value& result : results) {
    finder.note_read(result);
    leaving.insert(under_views(result));
  }
  for (const Group& group : groups) {
    for (const graph::Value& node : group.nodes()) {
      if (node->op == Op::Concatenate && !leaving.contains(node.get())) {
        finder.note_concatenation(node);
      } else {
        for (const graph::Value& operand : node->operands) finder.note_read(operand);
      }
    }
  }
  return std::move(finder).finish();
}

}  // namespace kerata::backends::cpu
