#include "kerata/function.h"
#include "kerata/layers.h"
#include "kerata/ops.h"
#include "support/testing.h"

namespace kerata {
namespace {

class DropoutAtEachStep : public UnaryLayer {
 public:
  Tensor call(const Tensor& x, Call& call) const override {
    return map([&](const Tensors&) { return call.invoke(dropout_, {x}); }, {arange(2)})[0];
  }

 private:
  Layer dropout_ = Dropout(0.5);
};

TEST(RandomInLoops, DrawAfreshInEachIterationOfALoop) {
  const Tensor steps = make_layer<DropoutAtEachStep>()(ones({2, 500}), {.training = true});
  EXPECT_NEAR(mean(slice(steps, 0, 0, 1) == slice(steps, 0, 1, 2)).item(), 0.5, 0.06);
}

}  // namespace
}  // namespace kerata
