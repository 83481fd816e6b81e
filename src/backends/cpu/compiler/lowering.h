#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "backends/collectives.h"
#include "backends/cpu/compiler/fusion.h"
#include "backends/cpu/compiler/placement.h"
#include "backends/cpu/compiler/view.h"
#include "graph/node_map.h"
#include "kerata/precision.h"

namespace kerata::backends::cpu {

namespace packed {
class Store;
}

struct SlotInfo {
  std::int64_t bytes = 0;
  bool external = false;  // Its memory is the caller's or a constant's. The rest are the planner's to place.
  Array constant;
  std::optional<Slot> destination;  // The external slot that it must end up in.
  bool in_flight = false;           // It is being summed over the ranks, so a step that reads it waits.
};

// Whether the CPU has AMX, and oneDNN may use it.
bool has_matrix_unit();

// What a program is compiled for.
struct Settings {
  int threads = 1;
  Precision precision = Precision::F32;
  bool matrix_unit = has_matrix_unit();
  // Parameters that tend to keep their values from one run to the next, as the weights in a loop do.
  std::vector<Slot> fixed;
  Collectives* collectives = nullptr;  // Null where this process is the only replica.
  // Set for a frozen graph, whose weights are constants.
  std::shared_ptr<packed::Store> packed;
};

// A graph on its way to a list of steps: which slots there are, and which value is in which.
class Lowering {
 public:
  // Parameter i gets slot i.
  Lowering(const graph::Graph& graph, int state, const Settings& settings,
           std::unordered_map<graph::Value, Placements> placements);

  const Settings& settings() const { return settings_; }
  int threads() const { return settings_.threads; }

  Slot add_slot(SlotInfo info);
  // Gives `value` a new slot.
  Slot define(const graph::Value& value);
  // Gives it a part of a slot, from element `offset` on.
  void define_within(const graph::Value& value, Slot slot, std::int64_t offset);
  void alias(const graph::Value& value, const graph::Value& equal) { views_[*value] = View(view(equal)); }
  // For a node with several results.
  void define_results(const graph::Value& node, std::vector<Slot> results);

  // For the step that makes `value`, which must then store it in all those places.
  Placements take_placements(const graph::Value& value);
  bool is_placed_in(const graph::Value& concatenation, const graph::Value& part) const;
  bool is_defined(const graph::Value& value) const { return views_.find(*value) != nullptr; }

  // Adds a copying step if no view can express `value`.
  const View& view(const graph::Value& value);
  // Adds a copying step unless `value` is contiguous.
  Place contiguous(const graph::Value& value);
  // Adds a step that copies `value` to a new slot, which from then on stands for it.
  Slot copy(const graph::Value& value);

  // The state parameter that `value` is the next value of.
  std::optional<Slot> state_replaced_by(const graph::Value& value) const;

  std::vector<SlotInfo> slots;
  std::vector<Step> steps;

 private:
  View find_view(const graph::Value& value);

  Settings settings_;
  graph::NodeMap<View> views_;
  std::unordered_map<graph::Value, Placements> on_offer_, taken_;
  std::unordered_map<graph::Value, Slot> replaced_state_;
  std::unordered_map<graph::Value, std::vector<Slot>> results_;
};

// Collects what a step reads and writes while its kernel is put together.
class StepBuilder {
 public:
  StepBuilder(Lowering& lowering, std::string name);
  // Named after the node and its operands' shapes.
  StepBuilder(Lowering& lowering, const graph::Node& node);
  // Named after the anchor, and the number of members.
  StepBuilder(Lowering& lowering, const Group& group);

  Lowering& lowering() const { return *lowering_; }

  // The step may read these at any time, so it must not overwrite them.
  Place read(const graph::Value& value);
  View read_view(const graph::Value& value);
  // The step reads each element of this contiguous value at most until it writes the same element of an output.
  Place read_in_order(const graph::Value& value);
  Place write(const graph::Value& value);
  // Other steps may write the rest of it.
  Place write_part(const graph::Value& value, std::int64_t bytes);
  // A slot that stands for no value: working memory that all workers share.
  Place write_bytes(std::int64_t bytes);

  // Ignored unless `read` is the start of a slot of the same size, which is read in order alone.
  void allow_overwrite(Place written, Place read);
  // Returns where these bytes start in each worker's scratch.
  std::int64_t reserve_scratch(std::int64_t bytes);
  void count_flops(double flops) { step_.flops += flops; }

  void finish(std::function<void(const Frame&)> run);

 private:
  void note_read(Slot slot, std::int64_t bytes);

  Lowering* lowering_;
  Step step_;
  std::vector<Slot> read_freely_;
};

}  // namespace kerata::backends::cpu
