#include "kerata/losses.h"
#include "nn/losses/keras_loss.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

class CosineLoss : public KerasLoss {
 public:
  explicit CosineLoss(CosineSimilarityOptions options = {})
      : KerasLoss(options.reduction), options_(std::move(options)) {}

  void describe_options(Fields& fields) override { fields("axis", options_.axis); }

  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override {
    return -sum(normalize(y_true, options_.axis) * normalize(y_pred, options_.axis), options_.axis);
  }

 private:
  CosineSimilarityOptions options_;
};

class CircleLoss : public KerasLoss {
 public:
  explicit CircleLoss(CircleOptions options = {}) : KerasLoss(options.reduction), options_(std::move(options)) {}

  void describe_options(Fields& fields) override {
    fields("gamma", options_.gamma);
    fields("margin", options_.margin);
    fields("remove_diagonal", options_.remove_diagonal);
  }
  Targets targets() const override { return Targets::Any; }

  // A row with no other of its label, or none of another, does not count.
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override {
    const std::int64_t rows = y_pred.shape()[0];
    if (y_pred.rank() != 2 || y_true.shape().elements() != rows) {
      reject("expected a label and a vector for each row, found the shapes {} and {}", y_true.shape(), y_pred.shape());
    }
    const Tensor labels = reshape(cast(y_true, DType::Int32), {rows, 1});
    const Tensor same = labels == transpose(labels);
    const Tensor partner = options_.remove_diagonal ? same & (iota({rows, rows}, 0) != iota({rows, rows}, 1)) : same;
    const Tensor distance = maximum(1 - matmul(y_pred, transpose(y_pred)), 0);
    const double margin = options_.margin, nothing = -1e30;
    const Tensor pull = options_.gamma * maximum(margin + distance, 0) * (distance - margin);
    const Tensor push = options_.gamma * maximum(1 + margin - distance, 0) * (1 - margin - distance);
    const Tensor losses =
        softplus(logsumexp(where(partner, pull, nothing), 1) + logsumexp(where(same, nothing, push), 1));
    return losses.with_mask(losses > 0);
  }

 private:
  CircleOptions options_;
};

const Registration<CosineLoss> cosine_registration{"CosineSimilarity"};
const Registration<CircleLoss> circle_registration{"Circle"};

}  // namespace

CosineSimilarity::CosineSimilarity(const CosineSimilarityOptions& options)
    : Loss(std::make_shared<CosineLoss>(options)) {}
Circle::Circle(const CircleOptions& options) : Loss(std::make_shared<CircleLoss>(options)) {}

}  // namespace kerata
