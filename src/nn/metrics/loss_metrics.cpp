#include <cmath>

#include "kerata/losses.h"
#include "kerata/metrics.h"
#include "nn/losses/keras_loss.h"
#include "nn/metrics/keras_metric.h"

namespace kerata::metrics {
namespace {

// The mean of one of Keras's losses.
class LossMetric : public MeanMetric {
 public:
  LossMetric(const std::string& given_name, const char* default_name, Loss loss)
      : MeanMetric(given_name, default_name), loss_(std::move(loss)) {}
  LossMetric(const MetricOptions& options, const char* loss) : LossMetric(options.name, loss, loss) {}

  void check() const override { loss().check_options(); }
  Targets targets() const override { return loss().targets(); }
  std::optional<std::int64_t> ignored_class() const override { return loss().ignored_class(); }
  std::optional<bool> higher_is_better() const override { return false; }

 private:
  KerasLoss& loss() const { return static_cast<KerasLoss&>(loss_.impl()); }
  void describe_options(Fields& fields) override { loss().describe_options(fields); }
  Tensor values(const Tensor& y_true, const Tensor& y_pred) const override { return loss().call(y_true, y_pred); }

  Loss loss_;
};

struct MseMetric : LossMetric {
  explicit MseMetric(const MetricOptions& options = {}) : LossMetric(options, "mean_squared_error") {}
};

struct RmseMetric : LossMetric {
  explicit RmseMetric(const MetricOptions& options = {}) : LossMetric(options.name, "root_mean_squared_error", "mse") {}
  double result(const Arrays& sums) const override { return std::sqrt(LossMetric::result(sums)); }
};

struct MaeMetric : LossMetric {
  explicit MaeMetric(const MetricOptions& options = {}) : LossMetric(options, "mean_absolute_error") {}
};

struct MapeMetric : LossMetric {
  explicit MapeMetric(const MetricOptions& options = {}) : LossMetric(options, "mean_absolute_percentage_error") {}
};

struct MsleMetric : LossMetric {
  explicit MsleMetric(const MetricOptions& options = {}) : LossMetric(options, "mean_squared_logarithmic_error") {}
};

struct BinaryCrossentropyMetric : LossMetric {
  explicit BinaryCrossentropyMetric(const CrossentropyMetricOptions& options = {})
      : LossMetric(options.name, "binary_crossentropy",
                   kerata::BinaryCrossentropy({options.from_logits, options.label_smoothing})) {}
};

struct CategoricalCrossentropyMetric : LossMetric {
  explicit CategoricalCrossentropyMetric(const CrossentropyMetricOptions& options = {})
      : LossMetric(options.name, "categorical_crossentropy",
                   kerata::CategoricalCrossentropy({options.from_logits, options.label_smoothing})) {}
};

struct SparseCrossentropyMetric : LossMetric {
  explicit SparseCrossentropyMetric(const SparseCrossentropyMetricOptions& options = {})
      : LossMetric(options.name, "sparse_categorical_crossentropy",
                   kerata::SparseCategoricalCrossentropy(
                       {.from_logits = options.from_logits, .ignore_class = options.ignore_class})) {}
};

struct HingeMetric : LossMetric {
  explicit HingeMetric(const MetricOptions& options = {}) : LossMetric(options, "hinge") {}
};

struct SquaredHingeMetric : LossMetric {
  explicit SquaredHingeMetric(const MetricOptions& options = {}) : LossMetric(options, "squared_hinge") {}
};

struct CategoricalHingeMetric : LossMetric {
  explicit CategoricalHingeMetric(const MetricOptions& options = {}) : LossMetric(options, "categorical_hinge") {}
};

struct KLDivergenceMetric : LossMetric {
  explicit KLDivergenceMetric(const MetricOptions& options = {}) : LossMetric(options, "kl_divergence") {}
};

struct PoissonMetric : LossMetric {
  explicit PoissonMetric(const MetricOptions& options = {}) : LossMetric(options, "poisson") {}
};

struct LogCoshMetric : LossMetric {
  explicit LogCoshMetric(const MetricOptions& options = {}) : LossMetric(options.name, "logcosh", "log_cosh") {}
};

const Registration<HingeMetric> hinge_metric_registration{"Hinge"};
const Registration<SquaredHingeMetric> squared_hinge_metric_registration{"SquaredHinge"};
const Registration<CategoricalHingeMetric> categorical_hinge_metric_registration{"CategoricalHinge"};
const Registration<KLDivergenceMetric> kl_divergence_metric_registration{"KLDivergence"};
const Registration<PoissonMetric> poisson_metric_registration{"Poisson"};
const Registration<LogCoshMetric> log_cosh_metric_registration{"LogCoshError", "log_cosh"};
const Registration<MseMetric> mse_registration{"MeanSquaredError", "mse"};
const Registration<RmseMetric> rmse_registration{"RootMeanSquaredError", "rmse"};
const Registration<MaeMetric> mae_registration{"MeanAbsoluteError", "mae"};
const Registration<MapeMetric> mape_registration{"MeanAbsolutePercentageError", "mape"};
const Registration<MsleMetric> msle_registration{"MeanSquaredLogarithmicError", "msle"};
const Registration<BinaryCrossentropyMetric> binary_metric_registration{"BinaryCrossentropy", "bce"};
const Registration<CategoricalCrossentropyMetric> categorical_metric_registration{"CategoricalCrossentropy"};
const Registration<SparseCrossentropyMetric> sparse_metric_registration{"SparseCategoricalCrossentropy"};

}  // namespace

MeanSquaredError::MeanSquaredError(const MetricOptions& options) : Metric(std::make_shared<MseMetric>(options)) {}
RootMeanSquaredError::RootMeanSquaredError(const MetricOptions& options)
    : Metric(std::make_shared<RmseMetric>(options)) {}
MeanAbsoluteError::MeanAbsoluteError(const MetricOptions& options) : Metric(std::make_shared<MaeMetric>(options)) {}
MeanAbsolutePercentageError::MeanAbsolutePercentageError(const MetricOptions& options)
    : Metric(std::make_shared<MapeMetric>(options)) {}
MeanSquaredLogarithmicError::MeanSquaredLogarithmicError(const MetricOptions& options)
    : Metric(std::make_shared<MsleMetric>(options)) {}
BinaryCrossentropy::BinaryCrossentropy(const CrossentropyMetricOptions& options)
    : Metric(std::make_shared<BinaryCrossentropyMetric>(options)) {}
CategoricalCrossentropy::CategoricalCrossentropy(const CrossentropyMetricOptions& options)
    : Metric(std::make_shared<CategoricalCrossentropyMetric>(options)) {}
SparseCategoricalCrossentropy::SparseCategoricalCrossentropy(const SparseCrossentropyMetricOptions& options)
    : Metric(std::make_shared<SparseCrossentropyMetric>(options)) {}

Hinge::Hinge(const MetricOptions& options) : Metric(std::make_shared<HingeMetric>(options)) {}
SquaredHinge::SquaredHinge(const MetricOptions& options) : Metric(std::make_shared<SquaredHingeMetric>(options)) {}
CategoricalHinge::CategoricalHinge(const MetricOptions& options)
    : Metric(std::make_shared<CategoricalHingeMetric>(options)) {}
KLDivergence::KLDivergence(const MetricOptions& options) : Metric(std::make_shared<KLDivergenceMetric>(options)) {}
Poisson::Poisson(const MetricOptions& options) : Metric(std::make_shared<PoissonMetric>(options)) {}
LogCoshError::LogCoshError(const MetricOptions& options) : Metric(std::make_shared<LogCoshMetric>(options)) {}

}  // namespace kerata::metrics
