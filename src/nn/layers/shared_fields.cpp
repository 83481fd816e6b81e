#include "nn/layers/shared_fields.h"

#include "core/format.h"

namespace kerata {

void describe_weight(Fields& fields, const std::string& name, WeightOptions& options) {
  fields(name + "_initializer", options.initializer);
  fields(name + "_regularizer", options.regularizer);
  fields(name + "_constraint", options.constraint);
}

void describe_data_format(Fields& fields) {
  // Written out, since Keras would otherwise take it from the reader's keras.json.
  std::optional<std::string> format = "channels_last";
  fields("data_format", format);
  if (format && *format != "channels_last") {
    fields.refuse(fmt::format("data_format: only \"channels_last\" is supported, found \"{}\"", *format));
  }
}

void describe_plain_weights(Fields& fields) {
  fields.fixed("lora_rank", {});
  fields.fixed("lora_alpha", {});
  fields.fixed("quantization_config", {});
}

}  // namespace kerata
