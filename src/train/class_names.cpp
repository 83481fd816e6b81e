#include "kerata/class_names.h"

#include "train/model_impl.h"

namespace kerata {

void set_class_names(const Model& model, std::vector<std::string> names) {
  ModelImpl::of(model).class_names = std::move(names);
}

std::vector<std::string> class_names(const Model& model) { return ModelImpl::of(model).class_names; }

bool gives_logits(const Model& model) {
  const auto& compiled = model.compile_options();
  if (compiled && !compiled->loss.empty() && compiled->loss[0] && compiled->loss[0].impl().from_logits()) return true;
  const Layer last = model.layers().back();
  return last.class_name() == "Dense" && to_config(last).at("config").at("activation") == Config("linear");
}

}  // namespace kerata
