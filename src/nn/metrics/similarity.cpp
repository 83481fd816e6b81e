#include "kerata/metrics.h"
#include "nn/losses/keras_loss.h"
#include "nn/metrics/keras_metric.h"
#include "nn/ranges.h"

namespace kerata::metrics {
namespace {

Tensor centered(const Tensor& x, int axis) { return x - mean(x, axis, true); }

Tensor cosine(const Tensor& a, const Tensor& b, int axis) { return sum(normalize(a, axis) * normalize(b, axis), axis); }

Tensor pearson(const Tensor& a, const Tensor& b, int axis) {
  return mean(centered(a, axis) * centered(b, axis), axis) / (sqrt(var(a, axis)) * sqrt(var(b, axis)));
}

Tensor concordance(const Tensor& a, const Tensor& b, int axis) {
  const Tensor spread = var(a, axis) + var(b, axis) + square(mean(a - b, axis));
  return 2 * mean(centered(a, axis) * centered(b, axis), axis) / (spread + kKerasEpsilon);
}

struct Similarity {
  const char* name;
  Tensor (*measure)(const Tensor& a, const Tensor& b, int axis);
};
constexpr Similarity kCosine{"cosine_similarity", cosine};
constexpr Similarity kPearson{"pearson_correlation", pearson};
constexpr Similarity kConcordance{"concordance_correlation", concordance};

template <const Similarity& kSimilarity>
class SimilarityMetric : public MeanMetric {
 public:
  explicit SimilarityMetric(const SimilarityOptions& options = {})
      : MeanMetric(options.name, kSimilarity.name), axis_(options.axis) {}

  Targets targets() const override { return Targets::Numbers; }

 private:
  void describe_options(Fields& fields) override { fields.unless("axis", axis_, -1); }
  Tensor values(const Tensor& y_true, const Tensor& y_pred) const override {
    return kSimilarity.measure(y_true, y_pred, axis_);
  }

  int axis_;
};

const Registration<SimilarityMetric<kCosine>> cosine_similarity_registration{"CosineSimilarity"};
const Registration<SimilarityMetric<kPearson>> pearson_correlation_registration{"PearsonCorrelation"};
const Registration<SimilarityMetric<kConcordance>> concordance_correlation_registration{"ConcordanceCorrelation"};

}  // namespace

CosineSimilarity::CosineSimilarity(const SimilarityOptions& options)
    : Metric(std::make_shared<SimilarityMetric<kCosine>>(options)) {}
PearsonCorrelation::PearsonCorrelation(const SimilarityOptions& options)
    : Metric(std::make_shared<SimilarityMetric<kPearson>>(options)) {}
ConcordanceCorrelation::ConcordanceCorrelation(const SimilarityOptions& options)
    : Metric(std::make_shared<SimilarityMetric<kConcordance>>(options)) {}

}  // namespace kerata::metrics
