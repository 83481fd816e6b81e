#include "nn/layers/shared_fields.h"

#include "core/format.h"

namespace kerata {

void describe_weight(Fields& fields, const std::string& name, WeightOptions& options) {
  fields(name + "_initializer", options.initializer);
  fields(name + "_regularizer", options.regularizer);
  fields(name + "_constraint", options.constraint);
}

}  // namespace kerata
