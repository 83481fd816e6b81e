#include "kerata/layers/permute.h"

#include <algorithm>
#include <numeric>

#include "nn/layers/checks.h"

namespace kerata {
namespace {

class PermuteLayer : public UnaryLayer {
 public:
  explicit PermuteLayer(Axes dims = {}) : dims_(std::move(dims)) {}

  void describe_options(Fields& fields) override { fields("dims", dims_); }

  void check() const override {
    Axes ascending(dims_.size());
    std::iota(ascending.begin(), ascending.end(), 1);
    if (!std::ranges::is_permutation(dims_, ascending)) {
      reject("dims must hold each number from 1 to {} once, found {}", dims_.size(), to_config(dims_).dump());
    }
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    Axes order = dims_;
    order.insert(order.begin(), 0);
    expect_rank(x.shape(), static_cast<int>(order.size()));
    return transpose(x, order);
  }

  bool takes_integers() const override { return true; }

 private:
  Axes dims_;
};

const Registration<PermuteLayer> permute_registration{"Permute"};

}  // namespace

Permute::Permute(const Axes& dims, const LayerOptions& options)
    : Layer(std::make_shared<PermuteLayer>(dims), options) {}

}  // namespace kerata
