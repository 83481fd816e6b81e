#include "kerata/layer.h"

#include <algorithm>

#include "core/format.h"
#include "kerata/ops.h"
#include "kerata/seed.h"
#include "nn/layer_context.h"
#include "tensor/trace.h"

namespace kerata {
namespace {

constexpr std::string_view kMaskKeyword = "mask";

// Removes the inputs passed as "mask", with their keywords, and gives them.
template <class Input>
std::vector<Input> take_masks(std::vector<Input>& inputs, Arguments& arguments) {
  if (arguments.keywords.size() > inputs.size()) reject("there are more keywords than inputs");
  const std::vector<Input> masks = arguments.select(inputs, kMaskKeyword);
  const auto unnamed = std::ssize(inputs) - std::ssize(arguments.keywords);
  for (auto i = std::ssize(arguments.keywords) - 1; i >= 0; --i) {
    if (arguments.keywords[i] != kMaskKeyword) continue;
    arguments.keywords.erase(arguments.keywords.begin() + i);
    inputs.erase(inputs.begin() + unnamed + i);
  }
  return masks;
}

void check_keywords(const LayerImpl& layer, const Arguments& arguments) {
  std::vector<std::string> given = arguments.keywords;
  if (!arguments.values.is_null()) {
    for (const auto& [key, value] : arguments.values.as_object()) {
      if (!value.is_null()) given.push_back(key);
    }
  }
  const std::vector<std::string> known = layer.keywords();
  std::erase_if(given, [&](const std::string& key) { return std::ranges::find(known, key) != known.end(); });
  if (!given.empty()) reject("the call argument {} is not supported", join(given));
}

// Keras divides an activity penalty by the batch's size. Padding rows count as zeros, which L1 and L2 do not punish.
Tensor activity_penalty(const Regularizer& regularizer, const Tensor& y, const Tensor& valid) {
  const Shape column = Shape{valid.shape()[0]} + Shape(std::vector<std::int64_t>(y.rank() - 1, 1));
  return regularizer.impl().call(where(reshape(valid, column), y, 0)) / all_reduce(sum(valid));
}

}  // namespace

void Layer::set_common(const LayerOptions& options) const {
  impl().common_ = options;
  impl().name();
  if (!options.trainable) set_trainable(false);
}

void Layer::build(const Shapes& inputs, const Arguments& arguments) const {
  if (built_for()) return;
  const tensor::Trace::Pause untraced;  // What `build` assigns is to happen once, and not at every step.
  nn::in_layer(*this, [&] {
    Shapes shapes = inputs;
    Arguments unmasked = arguments;
    take_masks(shapes, unmasked);
    check_keywords(impl(), unmasked);
    for (Shape& shape : shapes) {
      if (shape.rank() > 0) shape[0] = kAnySize;
    }
    impl().weights_.clear();  // Those of an attempt that failed.
    impl().build(shapes, unmasked);
    impl().built_for_ = std::move(shapes);
  });
}

Tensors Layer::forward(const Tensors& given, const Arguments& given_arguments, ForwardPass& pass, bool training) const {
  Shapes shapes;
  for (const Tensor& x : given) shapes.push_back(x.shape());
  build(shapes, given_arguments);
  return nn::in_layer(*this, [&] {
    Tensors inputs = given;
    Arguments arguments = given_arguments;
    const Tensors masks = take_masks(inputs, arguments);
    check_keywords(impl(), arguments);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      Tensor& x = inputs[i];
      if (!impl().takes_integers() && x.dtype() != DType::Bool) x = cast(x, DType::Float32).with_mask(x.mask());
      if (i < masks.size()) x = x.with_mask(cast(masks[i], DType::Bool));
    }

    Call call(pass, arguments, training);
    Tensors outputs = impl().call(inputs, call);
    for (Tensor& y : outputs) {
      if (impl().keeps_mask() && !y.mask().defined()) y = y.with_mask(inputs.at(0).mask());
      if (impl().activity_regularizer_) {
        pass.penalties.push_back(activity_penalty(impl().activity_regularizer_, y, pass.valid));
      }
    }
    return outputs;
  });
}

const Variables& Layer::random_state() const {
  Variables& state = impl().random_state_;
  if (state.empty()) {
    state = {Variable(Array::scalar(next_seed(), DType::UInt32), name() + "/random/seed"),
             Variable(Array::scalar(0, DType::UInt32), name() + "/random/step")};
  }
  return state;
}

Tensors Layer::compute(const Tensors& inputs, const Arguments& arguments, ForwardPass& pass) const {
  if (inputs.empty() || inputs.front().rank() == 0) reject("{} needs an input with a batch axis", name());
  if (!pass.valid.defined()) pass.valid = ones({inputs.front().shape()[0]}, DType::Bool);
  if (!pass.seed.defined()) {
    pass.seed = random_state()[0];
    pass.step = random_state()[1];
  }
  const std::uint32_t earlier_draws = pass.draws;
  Tensors outputs = forward(inputs, arguments, pass, arguments.training.value_or(false));
  if (pass.draws != earlier_draws) pass.step.assign(pass.step + 1);
  return outputs;
}

Tensor Layer::operator()(const Tensor& x, const Arguments& arguments) const {
  ForwardPass pass;
  const Tensors outputs = compute({x}, arguments, pass);
  if (outputs.size() != 1) reject("{} has {} outputs; use compute() to get them all", name(), outputs.size());
  return outputs.front();
}

}  // namespace kerata
