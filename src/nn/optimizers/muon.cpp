#include <algorithm>
#include <cctype>
#include <cmath>
#include "kerata/optimizers.h"
#include "nn/optimizers/formulas.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

constexpr std::int64_t kMostNewtonSchulzSteps = 100;

class MuonOptimizer : public OptimizerImpl {
 public:
  explicit MuonOptimizer(const MuonOptions& options = {}) : OptimizerImpl(options), options_(options) {}

 private:
  void describe_options(Fields& fields) override {
    fields("adam_beta_1", options_.adam_beta_1);
    fields("adam_beta_2", options_.adam_beta_2);
    fields("adam_weight_decay", options_.adam_weight_decay);
    fields("epsilon", options_.epsilon);
    fields("exclude_layers", options_.exclude_layers);
    fields("exclude_embeddings", options_.exclude_embeddings);
    fields("muon_a", options_.muon_a);
    fields("muon_b", options_.muon_b);
    fields("muon_c", options_.muon_c);
    fields("adam_lr_ratio", options_.adam_lr_ratio);
    fields("momentum", options_.momentum);
    fields("ns_steps", options_.ns_steps);
    fields("nesterov", options_.nesterov);
    fields("rms_rate", options_.rms_rate);
  }

  void check_options() const override {
    expect_below_one("adam_beta_1", options_.adam_beta_1);
    expect_below_one("adam_beta_2", options_.adam_beta_2);
    expect_fraction("momentum", options_.momentum);
    expect_at_least("epsilon", options_.epsilon, 0);
    expect_at_least("adam_lr_ratio", options_.adam_lr_ratio, 0);
    if (options_.ns_steps < 0 || options_.ns_steps > kMostNewtonSchulzSteps) {
      reject("ns_steps must be from 0 to {}, found {}", kMostNewtonSchulzSteps, options_.ns_steps);
    }
    for (const std::string& part : options_.exclude_layers) {
      if (part.find_first_of("\\^$.|?*+()[]{}") == std::string::npos) continue;
      reject("exclude_layers takes parts of names, and no regular expression such as '{}'", part);
    }
  }

  bool is_left_to_adam(const Weight& weight) const {
    std::string lower = weight.name();
    std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
    const auto is_in_name = [&](const std::string& part) { return weight.name().find(part) != std::string::npos; };
    return weight.shape().rank() != 2 || std::ranges::any_of(options_.exclude_layers, is_in_name) ||
           (options_.exclude_embeddings && lower.find("embedding") != std::string::npos);
  }

  SlotGroups slots_for(const Weight& weight) const override {
    if (is_left_to_adam(weight)) return {{Slot{"momentum"}, Slot{"velocity"}}};
    return {{Slot{"momentum"}}};
  }

  double weight_decay_for(const Weight& weight) const override {
    return is_left_to_adam(weight) ? options_.adam_weight_decay.value_or(0) : OptimizerImpl::weight_decay_for(weight);
  }

  // The Newton-Schulz iteration, on the side whose Gram matrix is the smaller.
  Tensor orthogonalized(const Tensor& matrix) const {
    if (matrix.shape()[0] > matrix.shape()[1]) return transpose(orthogonalized(transpose(matrix)));
    Tensor x = matrix / (sqrt(sum(square(matrix))) + 1e-7);
    for (std::int64_t step = 0; step < options_.ns_steps; ++step) {
      const Tensor gram = matmul(x, transpose(x));
      x = options_.muon_a * x + matmul(options_.muon_b * gram + options_.muon_c * matmul(gram, gram), x);
    }
    return x;
  }

  Update begin_step(const Tensor& rate, const Tensor& step) const override {
    const Tensor adam_rate = rate * options_.adam_lr_ratio * sqrt(1 - power(options_.adam_beta_2, step)) /
                             (1 - power(options_.adam_beta_1, step));
    return [=, this](const Tensor& weight, const Tensor& gradient, const Variables& slots) {
      if (slots.size() == 2) {
        const Tensor momentum = update_average(slots[0], gradient, options_.adam_beta_1);
        const Tensor velocity = update_average(slots[1], square(gradient), options_.adam_beta_2);
        return weight - momentum * adam_rate / (sqrt(velocity) + options_.epsilon);
      }
      const Tensor momentum = store(slots[0], gradient + options_.momentum * slots[0]);
      const Tensor direction = orthogonalized(options_.nesterov ? gradient + options_.momentum * momentum : momentum);
      const double longer_side = std::max(weight.shape()[0], weight.shape()[1]);
      return weight - direction * (rate * (options_.rms_rate ? std::sqrt(longer_side) * *options_.rms_rate : 1));
    };
  }

  MuonOptions options_;
};

const Registration<MuonOptimizer> muon_registration{"Muon"};

}  // namespace

Muon::Muon(const MuonOptions& options) : Optimizer(std::make_shared<MuonOptimizer>(options)) {}

}  // namespace kerata
