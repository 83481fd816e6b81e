#include "kerata/layers/repeat_vector.h"
#include "nn/layers/checks.h"

namespace kerata {
namespace {

class RepeatVectorLayer : public UnaryLayer {
 public:
  explicit RepeatVectorLayer(std::int64_t n = 0) : n_(n) {}

  void describe_options(Fields& fields) override { fields("n", n_); }
  void check() const override { expect_size("n", n_); }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    expect_rank(x.shape(), 2);
    return broadcast_to(expand_dims(x, 1), {x.shape()[0], n_, x.shape()[1]});
  }

 private:
  std::int64_t n_;
};

const Registration<RepeatVectorLayer> repeat_vector_registration{"RepeatVector"};

}  // namespace

RepeatVector::RepeatVector(std::int64_t n, const LayerOptions& options)
    : Layer(std::make_shared<RepeatVectorLayer>(n), options) {}

}  // namespace kerata
