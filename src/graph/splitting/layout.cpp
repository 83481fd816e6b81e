#include "graph/splitting/layout.h"

#include <limits>

#include "graph/ops.h"
#include "graph/split.h"

namespace kerata::graph::splitting {
namespace {

// `shape`, with an axis of periods, and one of so many places in each, for the split axis.
Shape by_periods(const Shape& shape, const Layout& layout, std::int64_t periods, std::int64_t places) {
  return shape.slice(0, layout.axis) + Shape{periods, places} + shape.slice(layout.axis + 1);
}

Value first_own_place(std::int64_t part) { return replica_id() * splat(static_cast<double>(part), {DType::UInt32}); }

// Where a replica's part of each period starts, in an array that is shaped by_periods().
Values own_starts(const Shape& shape, const Layout& layout, std::int64_t part) {
  Values starts(shape.rank() + 1, splat(0, {DType::Int32}));
  starts[layout.axis + 1] = convert(first_own_place(part), DType::Int32);
  return starts;
}

// A matrix with a row for each period, as the split axis of `shape`.
Value spread_along(const Value& periods, const Shape& shape, const Layout& layout) {
  return broadcast(reshape(periods, {shape[layout.axis]}), shape, {layout.axis});
}

double neutral_of(Reduction reduction) {
  switch (reduction) {
    case Reduction::Max: return -std::numeric_limits<double>::infinity();
    case Reduction::Min: return std::numeric_limits<double>::infinity();
    case Reduction::Product: return 1;
    case Reduction::Sum: break;
  }
  return 0;
}

}  // namespace

std::int64_t Replicas::own_size(std::int64_t size, const Layout& layout) const {
  return size / layout.rows * share_of(layout.rows, count_);
}

Type Replicas::own_type(Type whole, const Layout& layout) const {
  if (layout.is_split()) whole.shape[layout.axis] = own_size(whole.shape[layout.axis], layout);
  return whole;
}

Value Replicas::to_whole(const Value& own, const Layout& layout) const {
  if (layout.is_split()) return gathered(own, layout);
  return layout.kind == Layout::Whole || own->shape().elements() == 0 ? own : all_reduce(own);
}

// Each replica adds zeros to the parts of the others. It adds them to the bits, so that -0 stays what it is.
Value Replicas::gathered(const Value& own, const Layout& layout) const {
  const auto& [dtype, shape] = own->type;
  const std::int64_t part = own_size(layout.period(), layout), periods = shape[layout.axis] / part;
  const Shape whole = shape.with(layout.axis, periods * layout.period());
  if (whole.elements() == 0) return splat(0, {dtype, whole});

  const Value bits = bitcast(convert(own, computed_as(dtype)), DType::UInt32);
  const Value placed =
      dynamic_update_slice(splat(0, {DType::UInt32, by_periods(shape, layout, periods, count_ * part)}),
                           reshape(bits, by_periods(shape, layout, periods, part)), own_starts(shape, layout, part));
  const Value real = slice_along(all_reduce(placed), layout.axis + 1, 0, layout.period());
  return convert(bitcast(reshape(real, whole), computed_as(dtype)), dtype);
}

Value Replicas::from_whole(const Value& whole, const Layout& layout) const {
  const Shape& shape = whole->shape();
  if (layout.kind == Layout::Whole || (layout.kind == Layout::Term && splat_value(whole) == 0.0)) return whole;
  if (layout.kind == Layout::Term) {
    const Value is_first = binary(Op::Equal, replica_id(), splat(0, {DType::UInt32}));
    return select(broadcast(is_first, shape, {}), whole, splat(0, whole->type));
  }
  const std::int64_t part = own_size(layout.period(), layout), periods = shape[layout.axis] / layout.period();
  const Sizes none(shape.rank() + 1);
  PadSpec padding{none, none, none};
  padding.high[layout.axis + 1] = count_ * part - layout.period();
  const Value padded = pad(reshape(whole, by_periods(shape, layout, periods, layout.period())), padding);
  const Value own = dynamic_slice(padded, own_starts(shape, layout, part), by_periods(shape, layout, periods, part));
  return reshape(own, shape.with(layout.axis, periods * part));
}

// For each of a replica's places, its number within its period of the whole axis. Padding is beyond the period's end.
Value Replicas::places_in_period(const Layout& layout, std::int64_t periods) const {
  const std::int64_t part = own_size(layout.period(), layout);
  const Type places{DType::UInt32, {periods, part}};
  return iota(places, 1) + broadcast(first_own_place(part), places.shape, {});
}

Value Replicas::own_iota(const Node& whole, const Layout& layout) const {
  const Type own = own_type(whole.type, layout);
  if (whole.get<int>() != layout.axis) return iota(own, whole.get<int>());
  const Value places = places_in_period(layout, whole.shape()[layout.axis] / layout.period());
  const Value starts = iota(places->type, 0) * splat(static_cast<double>(layout.period()), places->type);
  return spread_along(convert(starts + places, own.dtype), own.shape, layout);
}

// By selecting, since padding may be NaN.
Value Replicas::with_neutral_padding(const Value& own, const Layout& layout, Reduction reduction) const {
  if (layout.rows % count_ == 0) return own;
  const Value places = places_in_period(layout, own->shape()[layout.axis] / own_size(layout.period(), layout));
  const Value is_real = binary(Op::Less, places, splat(static_cast<double>(layout.period()), places->type));
  const Value neutral = constant(Array::scalar(neutral_of(reduction)).astype(own->dtype()));
  return select(spread_along(is_real, own->shape(), layout), own, broadcast(neutral, own->shape(), {}));
}

Value Replicas::reduced(const Value& own, Reduction reduction) const {
  return reduce(gathered(reshape(own, Shape{1} + own->shape()), {Layout::Split, 0, count_}), reduction, {0});
}

}  // namespace kerata::graph::splitting
