#include <algorithm>

#include "core/format.h"
#include "core/reshape.h"
#include "kerata/ops.h"
#include "tensor/operation.h"
#include "tensor/ops/axis_groups.h"

namespace kerata {
namespace {

using AxisLengths = std::map<std::string, std::int64_t>;

// The sizes into which an axis is split. One of them may be left to be worked out.
Shape split_sizes(std::int64_t size, const std::vector<std::string>& names, const AxisLengths& lengths) {
  std::vector<std::int64_t> sizes;
  sizes.reserve(names.size());
  for (const std::string& name : names) sizes.push_back(lengths.contains(name) ? lengths.at(name) : kAnySize);
  if (std::ranges::count(sizes, kAnySize) > 1) reject("give the lengths of all but one of ({})", join(names, " "));
  return resolve_reshape({size}, Shape(sizes));
}

Tensor rearranged(const Tensor& x, const tensor::AxisPattern& pattern, const AxisLengths& lengths) {
  const auto& [from, to] = pattern;
  if (std::ssize(from) != x.rank()) reject("expected a tensor with {} axes, found shape {}", from.size(), x.shape());
  std::map<std::string, int> places;
  Shape apart;
  for (int axis = 0; axis < x.rank(); ++axis) {
    apart = apart + split_sizes(x.shape()[axis], from[axis], lengths);
    for (const std::string& name : from[axis]) {
      if (!places.emplace(name, places.size()).second) reject("'{}' is on the left twice", name);
    }
  }
  Axes order;
  std::vector<std::int64_t> merged;
  for (const std::vector<std::string>& names : to) {
    merged.push_back(1);
    for (const std::string& name : names) {
      const auto place = places.extract(name);
      if (!place) reject("'{}' is on the right more often than on the left", name);
      order.push_back(place.mapped());
      merged.back() *= apart[place.mapped()];
    }
  }
  if (!places.empty()) reject("'{}' is missing on the right", places.begin()->first);
  return reshape(transpose(reshape(x, apart), order), Shape(merged));
}

}  // namespace

Tensor rearrange(const Tensor& tensor, const std::string& pattern, const AxisLengths& axes_lengths) {
  KERATA_OPERATION("einops.Rearrange", rearrange, tensor, pattern, axes_lengths);
  return with_context(fmt::format("rearrange by '{}'", pattern),
                      [&] { return rearranged(tensor, tensor::parse_axis_pattern(pattern), axes_lengths); });
}

}  // namespace kerata
