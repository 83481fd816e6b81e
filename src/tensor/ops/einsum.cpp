#include <algorithm>
#include <cctype>
#include <functional>
#include <map>
#include <numeric>

#include "core/format.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"
#include "tensor/ops/contraction.h"

namespace kerata {
namespace {

// One for each axis: its letter or, within an ellipsis, its negative number from the end of that.
using EinsumLabels = std::vector<int>;

int place_of_label(const EinsumLabels& labels, int label) {
  const auto found = std::ranges::find(labels, label);
  return found == labels.end() ? -1 : static_cast<int>(found - labels.begin());
}

// An ellipsis stands for `spread(letters)` axes.
EinsumLabels parse_labels(std::string text, const std::function<int(int letters)>& spread) {
  const std::size_t dots = text.find("...");
  if (dots != std::string::npos) text.erase(dots, 3);
  for (const char c : text) {
    if (std::isalpha(static_cast<unsigned char>(c)) == 0) reject("unexpected '{}'", c);
  }
  EinsumLabels labels(text.begin(), text.end());
  if (dots == std::string::npos) return labels;
  EinsumLabels within(std::max(spread(static_cast<int>(text.size())), 0));
  std::iota(within.begin(), within.end(), -static_cast<int>(within.size()));
  labels.insert(labels.begin() + static_cast<std::ptrdiff_t>(dots), within.begin(), within.end());
  return labels;
}

struct EinsumTerm {
  Tensor x;
  EinsumLabels labels;

  bool has(int label) const { return place_of_label(labels, label) >= 0; }

  // Takes the diagonal of each two axes that have one label.
  void merge_repeats() {
    for (int axis = 1; axis < x.rank(); ++axis) {
      const int label = labels[axis], first = place_of_label(labels, label);
      if (first == axis) continue;
      if (x.shape()[first] != x.shape()[axis]) reject("axes {} and {} of {} differ in size", first, axis, x.shape());
      x = moveaxis(diagonal(x, 0, first, axis), -1, first);
      labels.erase(labels.begin() + axis--);
    }
  }

  void sum_over(const std::function<bool(int label, std::int64_t size)>& is_summed) {
    Axes axes;
    EinsumLabels kept;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (is_summed(labels[axis], x.shape()[axis]))
        axes.push_back(axis);
      else
        kept.push_back(labels[axis]);
    }
    if (!axes.empty()) x = sum(x, axes);
    labels = std::move(kept);
  }
};

// Multiplies terms two at a time, and sums over a label as soon as nothing else has it.
class Einsum {
 public:
  Einsum(std::string subscripts, const Tensors& operands) {
    std::erase(subscripts, ' ');
    const std::size_t arrow = subscripts.find("->");
    read_terms(subscripts.substr(0, arrow), operands);
    if (arrow == std::string::npos)
      imply_output();
    else
      read_output(subscripts.substr(arrow + 2));

    for (EinsumTerm& term : terms_) {
      term.merge_repeats();
      term.sum_over([&](int label, std::int64_t size) { return size != sizes_[label]; });  // It is broadcast.
    }
    for (const EinsumTerm& term : terms_) count_uses(term.labels);
    count_uses(output_);
    for (EinsumTerm& term : terms_) term.sum_over([&](int label, std::int64_t) { return uses_[label] == 1; });
  }

  Tensor result() {
    while (terms_.size() > 1) multiply_cheapest_pair();
    Axes order = output_;
    for (int& axis : order) axis = place_of_label(terms_[0].labels, axis);
    return transpose(terms_[0].x, order);
  }

 private:
  void read_terms(const std::string& text, const Tensors& operands) {
    const auto count = static_cast<std::size_t>(std::ranges::count(text, ',')) + 1;
    if (count != operands.size()) reject("expected {} operands, found {}", count, operands.size());
    std::size_t start = 0;
    for (const Tensor& x : operands) {
      const std::string own = text.substr(start, text.find(',', start) - start);
      start += own.size() + 1;
      const EinsumLabels labels = parse_labels(own, [&](int letters) { return x.rank() - letters; });
      if (std::ssize(labels) != x.rank()) reject("'{}' does not fit an operand of shape {}", own, x.shape());
      for (int axis = 0; axis < x.rank(); ++axis) read_size(labels[axis], x.shape()[axis]);
      terms_.push_back({x, labels});
    }
  }

  void read_size(int label, std::int64_t size) {
    std::int64_t& known = sizes_.emplace(label, size).first->second;
    if (known == 1) known = size;
    if (size != 1 && size != known) {
      reject("'{}' has the sizes {} and {}", label < 0 ? "..." : std::string(1, static_cast<char>(label)), known, size);
    }
  }

  void read_output(const std::string& text) {
    output_ = parse_labels(text, [&](int /*letters*/) { return sizes_.empty() ? 0 : -sizes_.begin()->first; });
    for (const int label : output_) {
      if (!sizes_.contains(label)) reject("no operand has '{}'", static_cast<char>(label));
      if (std::ranges::count(output_, label) > 1) reject("the result has '{}' twice", static_cast<char>(label));
    }
  }

  // The ellipsis, then the letters that come once, in alphabetical order.
  void imply_output() {
    std::map<int, int> counts;
    for (const EinsumTerm& term : terms_) {
      for (const int label : term.labels) ++counts[label];
    }
    for (const auto& [label, count] : counts) {
      if (label < 0 || count == 1) output_.push_back(label);
    }
  }

  void count_uses(const EinsumLabels& labels) {
    for (const int label : labels) ++uses_[label];
  }

  double size_of_product(const EinsumTerm& a, const EinsumTerm& b) const {
    double size = 1;
    for (const auto& [label, uses] : uses_) {
      const int here = (a.has(label) ? 1 : 0) + (b.has(label) ? 1 : 0);
      if (here > 0 && uses > here) size *= static_cast<double>(sizes_.at(label));
    }
    return size;
  }

  // The smallest term, with the one that gives the smallest product.
  void multiply_cheapest_pair() {
    const auto smallest =
        std::ranges::min_element(terms_, {}, [](const auto& term) { return term.x.shape().elements(); });
    const auto partner = std::ranges::min_element(terms_, {}, [&](const EinsumTerm& term) {
      return std::pair(&term == &*smallest, size_of_product(*smallest, term));
    });
    const auto [first, second] = std::minmax(smallest, partner);
    *first = product_of(*first, *second);
    terms_.erase(second);
  }

  EinsumTerm product_of(const EinsumTerm& a, const EinsumTerm& b) {
    tensor::ContractedAxes of_a, of_b;
    EinsumLabels labels, only_in_a;
    for (int axis = 0; axis < a.x.rank(); ++axis) {
      const int label = a.labels[axis], other = place_of_label(b.labels, label);
      if (other < 0) {
        only_in_a.push_back(label);
        continue;
      }
      const bool is_kept = uses_[label] > 2;
      (is_kept ? of_a.batch : of_a.summed).push_back(axis);
      (is_kept ? of_b.batch : of_b.summed).push_back(other);
      if (is_kept) labels.push_back(label);
      uses_[label] -= is_kept ? 1 : 2;
    }
    std::ranges::copy(only_in_a, std::back_inserter(labels));
    std::ranges::copy_if(b.labels, std::back_inserter(labels), [&](int label) { return !a.has(label); });
    return {tensor::contract(a.x, of_a, b.x, of_b), labels};
  }

  std::vector<EinsumTerm> terms_;
  EinsumLabels output_;
  std::map<int, std::int64_t> sizes_;
  std::map<int, int> uses_;  // In how many terms each label is, and the output counts as one.
};

}  // namespace

Tensor einsum(const std::string& subscripts, const Tensors& operands) {
  KERATA_OPERATION("numpy.Einsum", einsum, subscripts, operands);
  return with_context(fmt::format("einsum '{}'", subscripts), [&] {
    constexpr std::size_t kMostOperands = 1024;  // Choosing their order is quadratic.
    if (operands.empty() || operands.size() > kMostOperands)
      reject("expected 1 to {} operands, found {}", kMostOperands, operands.size());
    const DType dtype = tensor::product_dtype(operands);
    Tensors wide = operands;
    for (Tensor& x : wide) x = tensor::widen(x, dtype);
    return cast(Einsum(subscripts, wide).result(), dtype);
  });
}

}  // namespace kerata
