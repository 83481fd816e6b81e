#include <algorithm>

#include "core/format.h"
#include "kerata/layer.h"
#include "kerata/seed.h"
#include "nn/names.h"

namespace kerata {
namespace {

// Keras writes a policy as its name, or as an object that holds the name.
std::string policy_name(const Config& dtype) {
  if (dtype.is_string()) return dtype.as_string();
  const Config& options = dtype.at("config");
  const Config* mode = options.find("mode");
  return mode != nullptr ? fmt::format("{}_from_{}", mode->as_string(), options.at("source_name").as_string())
                         : options.at("name").as_string();
}

}  // namespace

std::vector<std::pair<std::string, Layer>> LayerImpl::sublayers() const { return found_inside_; }

void LayerImpl::describe(Fields& fields) {
  if (!fields.reading()) name();
  fields("name", common_.name);
  fields("trainable", common_.trainable);
  if (!fields.reading()) {
    fields("dtype", dtype_policy_);
    if (activity_regularizer_) fields("activity_regularizer", activity_regularizer_);
    return describe_options(fields);
  }

  describe_options(fields);  // First, so that a layer can take one of the keys below, or refuse it.
  if (const auto dtype = fields.take("dtype"); dtype && !dtype->is_null()) {
    const std::string policy = policy_name(*dtype);
    if (policy == "float32" || policy == "mixed_bfloat16") {
      dtype_policy_ = policy;
    } else {
      const bool is_quantized = policy.find("_from_") != std::string::npos;
      fields.refuse(fmt::format("dtype={} is {}not supported, only float32 and mixed_bfloat16", policy,
                                is_quantized ? "quantized, which is " : ""));
    }
  }
  std::optional<Shape> batch_input_shape;
  fields("batch_input_shape", batch_input_shape);
  if (batch_input_shape && batch_input_shape->rank() > 0) common_.input_shape = batch_input_shape->slice(1);
  fields.ignored("autocast");
  fields("activity_regularizer", activity_regularizer_);
}

const std::string& LayerImpl::name() const {
  if (common_.name.empty()) common_.name = nn::unique_name(nn::to_snake_case(nn::display_name(*this)));
  return common_.name;
}

Weight LayerImpl::add_weight(const std::string& weight_name, const Shape& shape, const WeightOptions& options) {
  if (!options.initializer) reject("the weight {} has no initializer", weight_name);
  const auto initialize = [initializer = options.initializer, shape, seed = next_seed()] {
    return initializer.impl().call(shape, seed);
  };
  // After the last trainable one, since a weight that is frozen later keeps its place.
  auto place = weights_.end();
  while (options.trainable && place != weights_.begin() && !std::prev(place)->trainable()) --place;
  return *weights_.emplace(place, Variable(shape, DType::Float32, initialize, name() + "/" + weight_name),
                           options.regularizer, options.constraint, options.trainable);
}

void UnaryLayer::build(const Shapes& inputs, const Arguments& /*arguments*/) {
  if (inputs.size() != 1) reject("expected one input, found {}", inputs.size());
  build(inputs.front());
}

Tensors UnaryLayer::call(const Tensors& inputs, Call& context) const {
  if (inputs.size() != 1) reject("expected one input, found {}", inputs.size());
  return {call(inputs.front(), context)};
}

}  // namespace kerata
