#include "kerata/layers/identity.h"

namespace kerata {
namespace {

class IdentityLayer : public LayerImpl {
 public:
  Tensors call(const Tensors& inputs, Call& /*call*/) const override { return inputs; }
  bool takes_integers() const override { return true; }
};

const Registration<IdentityLayer> identity_layer_registration{"Identity"};

}  // namespace

Identity::Identity(const LayerOptions& options) : Layer(std::make_shared<IdentityLayer>(), options) {}

}  // namespace kerata
