#include <algorithm>
#include "kerata/layers/encoding.h"
#include "nn/layers/category_output.h"
#include "nn/layers/checks.h"
#include "nn/layers/numbers.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

class CategoryEncodingLayer : public UnaryLayer {
 public:
  explicit CategoryEncodingLayer(std::int64_t num_tokens = 0, const CategoryEncodingOptions& options = {})
      : count_(num_tokens), output_{options.output_mode} {}

  void describe_options(Fields& fields) override {
    fields("num_tokens", count_);
    output_.describe(fields);
  }

  void check() const override {
    expect_size("num_tokens", count_);
    expect_one_of("output_mode", output_.mode, {"one_hot", "multi_hot", "count"});
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override { return output_.encode(x, count_); }
  bool takes_integers() const override { return true; }

 private:
  std::int64_t count_;
  CategoryOutput output_;
};

class DiscretizationLayer : public UnaryLayer {
 public:
  explicit DiscretizationLayer(const DiscretizationOptions& options = {})
      : boundaries_(options.bin_boundaries), bins_(options.num_bins), output_{options.output_mode} {}

  void describe_options(Fields& fields) override {
    describe_numbers(fields, "bin_boundaries", boundaries_);
    if (fields.reading() || !boundaries_) fields("num_bins", bins_);
    fields.ignored("epsilon");  // Of Keras's estimate of the quantiles.
    output_.describe(fields);
  }

  void check() const override {
    output_.check();
    if (!boundaries_ && !bins_) reject("give it bin_boundaries, or num_bins and then adapt it");
    expect_size("num_bins", bins_.value_or(1));
    if (boundaries_ && !std::ranges::is_sorted(*boundaries_)) reject("bin_boundaries must ascend");
  }

  void build(const Shape& /*input*/) override {
    if (!boundaries_) reject("it has no bin_boundaries; call adapt first");
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    const std::vector<double>& ends = boundaries_.value();
    const Tensor boundaries = Array({std::ssize(ends)}, std::vector<float>(ends.begin(), ends.end()));
    return output_.encode(ends.empty() ? zeros(x.shape(), DType::Int32) : digitize(x, boundaries),
                          std::ssize(ends) + 1);
  }

  void adapt(std::vector<float> values) {
    if (!bins_) reject("adapt needs num_bins");
    if (values.empty() || !std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
      reject("adapt needs values, all of them finite");
    std::ranges::sort(values);
    std::vector<double>& ends = boundaries_.emplace();
    for (std::int64_t bin = 1; bin < *bins_; ++bin) {
      const double place = std::max(static_cast<double>(bin * std::ssize(values)) / *bins_ - 1, 0.0);
      const auto before = static_cast<std::size_t>(place);
      ends.push_back(
          std::lerp(double{values[before]}, values[std::min(before + 1, values.size() - 1)], place - before));
    }
  }

 private:
  std::optional<std::vector<double>> boundaries_;
  std::optional<std::int64_t> bins_;
  CategoryOutput output_;
};

const Registration<CategoryEncodingLayer> category_encoding_registration{"CategoryEncoding"};
const Registration<DiscretizationLayer> discretization_registration{"Discretization"};

}  // namespace

CategoryEncoding::CategoryEncoding(std::int64_t num_tokens, const CategoryEncodingOptions& options)
    : Layer(std::make_shared<CategoryEncodingLayer>(num_tokens, options), options) {}

Discretization::Discretization(const DiscretizationOptions& options)
    : Layer(std::make_shared<DiscretizationLayer>(options), options) {}

void Discretization::adapt(const Array& values) const {
  with_context(name(), [&] {
    if (built_for()) reject("adapt must come before the layer is used");
    static_cast<DiscretizationLayer&>(impl()).adapt(values.to_vector());
  });
}

}  // namespace kerata
