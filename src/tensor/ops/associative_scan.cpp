#include "core/format.h"
#include "kerata/ops.h"

namespace kerata {
namespace {

// Joins neighbours, scans those pairs, which gives every other result, and then fills in the rest.
Tensors scan_by_pairs(const std::function<Tensors(const Tensors&, const Tensors&)>& f, const Tensors& elements,
                      int axis) {
  const std::int64_t count = elements[0].shape()[axis];
  if (count < 2) return elements;
  const auto part = [&](Tensors all, std::int64_t start, std::int64_t stop, std::int64_t step) {
    for (Tensor& x : all) x = slice(x, axis, start, stop, step);
    return all;
  };
  const auto join = [&](const Tensors& a, const Tensors& b) {
    Tensors both = f(a, b);
    if (both.size() != a.size())
      reject("associative_scan's function takes {} tensors, but gave {}", a.size(), both.size());
    return both;
  };
  const Tensors odd = scan_by_pairs(f, join(part(elements, 0, count - 1, 2), part(elements, 1, count, 2)), axis);
  const Tensors later_even =
      count > 2 ? join(part(odd, 0, (count - 1) / 2, 1), part(elements, 2, count, 2)) : Tensors{};

  Tensors results = part(elements, 0, 1, 1);
  for (std::size_t i = 0; i < results.size(); ++i) {
    const int place = results[i].shape().resolve(axis);
    const Tensor even = count > 2 ? concatenate({results[i], later_even[i]}, axis) : results[i];
    const Tensor pairs = stack({slice(even, axis, 0, count / 2), odd[i]}, place + 1);
    const Tensor woven = reshape(pairs, odd[i].shape().with(axis, count / 2 * 2));
    results[i] = count % 2 == 0 ? woven : concatenate({woven, slice(even, axis, count / 2, count)}, axis);
  }
  return results;
}

}  // namespace

Tensors associative_scan(const std::function<Tensors(const Tensors& a, const Tensors& b)>& f, const Tensors& elements,
                         bool reverse, int axis) {
  if (elements.empty()) reject("associative_scan needs a tensor to scan");
  for (const Tensor& x : elements) {
    if (x.shape()[axis] == elements[0].shape()[axis]) continue;
    reject("associative_scan's tensors differ along axis {}: {} and {}", axis, elements[0].shape(), x.shape());
  }
  const auto in_order = [&](Tensors all) {
    for (Tensor& x : all) x = reverse ? flip(x, axis) : x;
    return all;
  };
  return in_order(scan_by_pairs(f, in_order(elements), axis));
}

}  // namespace kerata
