#pragma once

#include <string_view>
#include <tuple>
#include <vector>

#include "kerata/fields.h"
#include "kerata/layers/margins.h"

namespace kerata {

// The type in which a layer over `Rank` axes is given its margins.
template <int Rank>
using MarginsOfRank = std::tuple_element_t<Rank - 1, std::tuple<Margins1D, Margins, Margins3D>>;

// The elements that a layer adds or removes at the two ends of each spatial axis.
class AxisMargins {
 public:
  explicit AxisMargins(const Margins1D& margins);
  explicit AxisMargins(const Margins& margins);
  explicit AxisMargins(const Margins3D& margins);

  // For a layer's `describe_options` and its `check`. `key` is the option's name.
  void describe(Fields& fields, std::string_view key);
  void check(std::string_view key) const;

  // Of the spatial axis number `index`.
  std::int64_t before(int index) const { return ends_[index][0]; }
  std::int64_t after(int index) const { return ends_[index][1]; }

 private:
  using Ends = std::vector<std::int64_t>;  // A pair, once it is checked.

  std::size_t rank_;
  std::vector<Ends> ends_;
};

}  // namespace kerata
