#include "kerata/class_names.h"

#include "train/model_impl.h"

namespace kerata {

void set_class_names(const Model& model, std::vector<std::string> names) {
  ModelImpl::of(model).class_names = std::move(names);
}

std::vector<std::string> class_names(const Model& model) { return ModelImpl::of(model).class_names; }

}  // namespace kerata
