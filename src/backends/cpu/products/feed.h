#pragma once

#include <optional>

#include "backends/cpu/steps/expression.h"

namespace kerata::backends::cpu {

// The members that `values` are, or are computed from, in their order.
graph::Values members_behind(const graph::Values& members, const graph::Values& values);

// An operand that a kernel reads a few rows at a time. If the group's members compute it, they are its prologue: they
// run on those rows alone, into scratch, and it is never stored.
class Feed {
 public:
  // For Reader::row(). Any `rows` consecutive rows of an image are valid at once.
  static Feed by_rows(StepBuilder& step, const Group& group, const graph::Value& images, std::int64_t rows);
  // For Reader::elements(), up to `most` at once, and before the step writes the same elements of an output.
  static Feed in_order(StepBuilder& step, const Group& group, const graph::Value& images, std::int64_t most);

  // Where the operand is, unless it is computed.
  std::optional<Place> place() const { return prologue_ ? std::nullopt : std::optional(place_); }

  // A feed at work on one thread.
  class Reader {
   public:
    Reader(const Feed& feed, const Frame& frame, std::byte* scratch);

    // Null if it is computed. A prologue fetches ahead for itself.
    const float* stored() const { return stored_; }

    const float* row(std::int64_t number) {
      return stored_ ? stored_ + number * feed_->slot_floats_ : computed_row(number);
    }
    const float* elements(std::int64_t begin, std::int64_t end) {
      return stored_ ? stored_ + begin : compute(begin, end, room_);
    }

   private:
    const float* computed_row(std::int64_t number);
    const float* compute(std::int64_t begin, std::int64_t end, float* target);

    const Feed* feed_;
    const float* stored_ = nullptr;
    float* room_;
    std::int64_t* held_;  // The row in each slot of the room.
    std::optional<Evaluator> evaluator_;
  };

 private:
  Feed(StepBuilder& step, const Group& group, const graph::Value& images, std::int64_t slot_floats, std::int64_t slots);

  std::optional<Expression> prologue_;
  Place place_;
  std::int64_t slot_floats_, slots_, room_ = 0, held_ = 0;
};

}  // namespace kerata::backends::cpu
