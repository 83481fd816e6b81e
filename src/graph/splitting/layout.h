#pragma once

#include "graph/node.h"

namespace kerata::graph::splitting {

// What each replica holds of a value.
struct Layout {
  enum Kind : std::uint8_t {
    Whole,
    Split,  // The places along `axis` that belong to its rows. Place i belongs to row i / run % rows.
    Term,   // A term of a sum over the replicas, which is the value.
  };

  bool is_split() const { return kind == Split; }
  // The size of the axis is a multiple of this.
  std::int64_t period() const { return rows * run; }
  Layout along(int other_axis) const { return {kind, other_axis, rows, run}; }
  bool operator==(const Layout&) const = default;

  Kind kind = Whole;
  int axis = 0;
  std::int64_t rows = 0, run = 1;
};

using Layouts = std::vector<Layout>;

// That of a batch along this axis. There is nothing to split in one row, and no reshape could be followed.
inline Layout layout_of_batch(const Shape& shape, int axis) {
  return shape[axis] < 2 ? Layout{} : Layout{Layout::Split, shape.resolve(axis), shape[axis]};
}

// Makes the nodes that depend on which replica runs them. An `own` value is what a replica holds.
class Replicas {
 public:
  explicit Replicas(int count) : count_(count) {}

  // A replica's counterpart of so many places along a split axis, which are whole periods.
  std::int64_t own_size(std::int64_t size, const Layout& layout) const;
  Type own_type(Type whole, const Layout& layout) const;

  Value to_whole(const Value& own, const Layout& layout) const;
  Value from_whole(const Value& whole, const Layout& layout) const;
  // from_whole() of an Iota, with no whole.
  Value own_iota(const Node& whole, const Layout& layout) const;

  // `own`, with padding that changes no such reduction.
  Value with_neutral_padding(const Value& own, const Layout& layout, Reduction reduction) const;
  // Of the values of all replicas, element by element.
  Value reduced(const Value& own, Reduction reduction) const;

 private:
  Value gathered(const Value& own, const Layout& layout) const;
  Value places_in_period(const Layout& layout, std::int64_t periods) const;

  int count_;
};

}  // namespace kerata::graph::splitting
