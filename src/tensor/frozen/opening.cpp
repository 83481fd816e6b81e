#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>
#include "core/format.h"
#include "graph/open/generalize.h"
#include "graph/transform.h"
#include "tensor/frozen/open_function.h"

namespace kerata::tensor {
namespace {

constexpr std::size_t kSamples = 12, kSamplesOfRows = 4;
using Lengths = std::array<std::int64_t, kSamples>;

constexpr Lengths kSampleRows{3, 14, 5, 22, 7, 6, 19, 11, 10, 23, 9, 13};
// Long enough that no strided layer shrinks them to 1, and with all sorts of remainders. A model that does not take
// those may take multiples of 64, as one with skip connections does, or only short sequences.
constexpr std::array<Lengths, 5> kSampleLengths{{{211, 226, 240, 257, 270, 283, 301, 332, 349, 366, 392, 415},
                                                 {256, 320, 384, 448, 576, 640, 704, 768, 832, 896, 960, 1088},
                                                 {35, 38, 41, 44, 47, 50, 53, 55, 58, 60, 61, 62},
                                                 {5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 4, 8},
                                                 {3, 4, 5, 6, 7, 4, 6, 3, 5, 7, 6, 4}}};
constexpr std::int64_t kNoLimit = INT32_MAX;

Array made_up(const graph::Type& type) {
  std::minstd_rand random;
  std::vector<float> values(type.shape.elements());
  for (float& value : values) value = static_cast<float>(random() % 1024) / (is_float(type.dtype) ? 1024 : 400);
  const Array floats(type.shape, values);
  return is_float(type.dtype) ? floats.astype(type.dtype) : floats.astype(DType::Int32).astype(type.dtype);
}

bool compute_the_same(const graph::Graph& a, const graph::Graph& b, std::size_t reports_of_a,
                      std::size_t reports_of_b) {
  constexpr float kTolerance = 1e-4;
  Arrays inputs;
  for (const graph::Value& parameter : a.parameters) inputs.push_back(made_up(parameter->type));
  const Arrays ours = run_on_host(a, inputs), theirs = run_on_host(b, inputs);
  return std::ranges::equal(
      std::span(ours).subspan(reports_of_a), std::span(theirs).subspan(reports_of_b),
      [](const Array& x, const Array& y) {
        const std::vector<float> first = x.to_vector();
        float largest = 0;
        for (const float value : first) largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
        return x.shape() == y.shape() && std::ranges::equal(first, y.to_vector(), [&](float p, float q) {
                 return p == q || std::abs(p - q) <= kTolerance * largest || (std::isnan(p) && std::isnan(q));
               });
      });
}

class Opener {
 public:
  Opener(const TensorFunction& body, const graph::Types& inputs) : body_(body), inputs_(inputs) {
    for (std::size_t input = 0; input < inputs.size(); ++input) {
      if (inputs[input].shape.rank() == 0) reject("input {} has no axis of rows", input);
      for (int axis = 1; axis < inputs[input].shape.rank(); ++axis) {
        if (inputs[input].shape[axis] == kAnySize) axes_.push_back({input, axis});
      }
    }
  }

  OpenFunction open() {
    take_samples();
    return with_context(axes_.empty() ? "the number of rows cannot stay open"
                                      : "its sizes cannot stay open, so give its inputs fixed shapes",
                        [&] {
                          general_ = graph::generalize(samples_);
                          OpenFunction function{.example = samples_[0].sizes,
                                                .index_rules = rules_,
                                                .mixes_rows = mixes_rows(body_, types_at(with_size(0, 1)))};
                          for (std::size_t size = 0; size < samples_[0].sizes.size(); ++size)
                            function.most.push_back(check_size(size));
                          function.graph = frozen();
                          return function;
                        });
  }

 private:
  struct Axis {
    std::size_t input;
    int axis;
    std::size_t size = 1;  // Which of the open sizes it has.
  };
  enum class Verdict { Agrees, IsRefused, IsRefusedByBoth };

  graph::Types types_at(const graph::Sizes& sizes) const {
    graph::Types types = inputs_;
    for (graph::Type& type : types) type.shape[0] = sizes[0];
    for (const Axis& open : axes_) types[open.input].shape[open.axis] = sizes[open.size];
    return types;
  }

  graph::Sizes with_size(std::size_t size, std::int64_t value) const {
    graph::Sizes sizes = samples_[0].sizes;
    sizes[size] = value;
    return sizes;
  }

  std::optional<Inference> try_to_trace(const graph::Types& types) {
    try {
      return trace_inference(body_, types, snapshot_);
    } catch (const InputError& error) {
      if (first_refusal_.empty()) first_refusal_ = error.what();
      return std::nullopt;
    }
  }

  // Axes have one size if the function refuses every way to give them two, as it does for tokens and their mask.
  std::size_t tie_axes(const Lengths& lengths) {
    constexpr std::size_t kMostAxes = 8;
    if (axes_.size() > kMostAxes) reject("it has more than {} open axes", kMostAxes);
    std::vector<std::string> sides(axes_.size());
    for (std::size_t subset = 2; subset < std::size_t{1} << axes_.size(); subset += 2) {
      for (std::size_t i = 0; i < axes_.size(); ++i) axes_[i].size = 1 + (subset >> i & 1);
      if (!try_to_trace(types_at({kSampleRows[0], lengths[0], lengths[1]}))) continue;
      for (std::size_t i = 0; i < axes_.size(); ++i) sides[i] += static_cast<char>(subset >> i & 1);
    }
    std::size_t count = 1;
    for (std::size_t i = 0; i < axes_.size(); ++i) {
      const std::size_t first = std::ranges::find(sides, sides[i]) - sides.begin();
      axes_[i].size = first < i ? axes_[first].size : count++;
    }
    return count;
  }

  bool try_samples(const Lengths& lengths) {
    constexpr std::size_t kShift = 5;
    samples_.clear();
    for (Axis& axis : axes_) axis.size = 1;
    if (!axes_.empty() && !try_to_trace(types_at({kSampleRows[0], lengths[0]}))) return false;
    const std::size_t count = tie_axes(lengths);
    for (std::size_t i = 0; i < (axes_.empty() ? kSamplesOfRows : kSamples); ++i) {
      graph::Sizes sizes{kSampleRows[i]};
      while (sizes.size() < count) sizes.push_back(lengths[(i + kShift * (sizes.size() - 1)) % kSamples]);
      const std::optional<Inference> traced = try_to_trace(types_at(sizes));
      // A further check of indices shows a table of positions that ends among these lengths.
      if (!traced || (i > 0 && traced->index_rules.size() != rules_.size())) return false;
      if (i == 0) rules_ = traced->index_rules;
      for (std::size_t r = 0; r < rules_.size(); ++r) {
        if (traced->index_rules[r].count != rules_[r].count) rules_[r].message = "an index is out of range";
      }
      samples_.push_back({sizes, traced->graph});
    }
    return true;
  }

  void take_samples() {
    for (const Lengths& lengths : kSampleLengths) {
      if (try_samples(lengths)) return;
      if (axes_.empty()) reject("{}", first_refusal_);
    }
    reject("its sizes cannot stay open, so give its inputs fixed shapes: it refuses too many: {}", first_refusal_);
  }

  Verdict verdict_at(std::size_t size, std::int64_t value) {
    constexpr std::int64_t kMostToCompute = 512;
    const graph::Sizes sizes = with_size(size, value);
    const std::optional<Inference> traced = try_to_trace(types_at(sizes));
    graph::Graph predicted;
    try {
      predicted = graph::prepare_to_freeze(graph::instantiate(general_, sizes).graph);
    } catch (const InputError&) {
      // As where a slice is clamped. Another runtime would not refuse the graph there, but compute something else.
      if (traced && traced->index_rules.size() <= rules_.size() && value <= kMostToCompute) reject_size(size, sizes);
      return Verdict::IsRefusedByBoth;
    }
    if (!traced || traced->index_rules.size() > rules_.size()) return Verdict::IsRefused;
    // At a size such as 1 some nodes are left out.
    if (graph::are_alike(traced->graph, predicted) ||
        (value <= kMostToCompute &&
         compute_the_same(traced->graph, predicted, traced->index_rules.empty() ? 0 : 1, rules_.empty() ? 0 : 1))) {
      return Verdict::Agrees;
    }
    reject_size(size, sizes);
  }

  [[noreturn]] void reject_size(std::size_t size, const graph::Sizes& sizes) const {
    reject("it computes something else for an input of {} than for one of {}", first_with(size, sizes),
           first_with(size, samples_[0].sizes));
  }

  Shape first_with(std::size_t size, const graph::Sizes& sizes) const {
    const auto axis = std::ranges::find(axes_, size, &Axis::size);
    return types_at(sizes)[axis == axes_.end() ? 0 : axis->input].shape;
  }

  // A model that decides by a threshold shows it at one of the ends. Gives the size's limit.
  std::int64_t check_size(std::size_t size) {
    constexpr std::int64_t kFar = 65'600;
    std::int64_t good = 0, unit = 0;
    for (const graph::Sample& sample : samples_) {
      good = std::max(good, sample.sizes[size]);
      unit = std::gcd(unit, sample.sizes[size]);
    }
    for (int agreed = 0; const std::int64_t small : {1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128}) {
      if (agreed < 2 && verdict_at(size, small) == Verdict::Agrees) ++agreed;
    }
    if (verdict_at(size, kFar) != Verdict::IsRefused) return kNoLimit;
    for (std::int64_t bad = kFar; bad - good > unit;) {
      const std::int64_t middle = good + (bad - good) / unit / 2 * unit;
      (verdict_at(size, middle) == Verdict::Agrees ? good : bad) = middle;
    }
    return good;
  }

  // Only now is it known which constants depend on a size.
  graph::OpenGraph frozen() const {
    graph::Freezer freezer = make_freezer();
    std::vector<graph::Sample> samples;
    for (const graph::Sample& sample : samples_) {
      const graph::Instance instance = graph::instantiate(general_, sample.sizes);
      graph::NodeSet varying;
      for (std::size_t i = 0; i < general_.main().nodes.size(); ++i) {
        if (general_.depends_on_sizes(general_.main().nodes[i])) varying.insert(*instance.nodes.back()[i]);
      }
      samples.push_back({sample.sizes, freezer.freeze(instance.graph, varying)});
    }
    return graph::generalize(samples);
  }

  const TensorFunction& body_;
  graph::Types inputs_;
  std::vector<Axis> axes_;  // The open ones, but for those of the rows.
  Snapshot snapshot_;
  std::string first_refusal_;
  std::vector<graph::Sample> samples_;
  std::vector<IndexRule> rules_;
  graph::OpenGraph general_;
};

}  // namespace

OpenFunction freeze_with_open_sizes(const TensorFunction& body, const graph::Types& inputs) {
  return Opener(body, inputs).open();
}

}  // namespace kerata::tensor
