#include "kerata/first_rank.h"
#include "tensor/parts.h"

namespace kerata {

void on_first_rank(const Model& model, const std::function<void()>& work) {
  const Weights weights = model.weights();
  Variables all = model.compile_options() ? model.optimizer().variables() : Variables();
  all.insert(all.end(), weights.begin(), weights.end());
  tensor::on_first_rank(model.placement(), all, work);
}

}  // namespace kerata
