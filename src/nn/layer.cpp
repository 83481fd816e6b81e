#include "kerata/layer.h"

#include <algorithm>
#include <utility>

#include "core/format.h"
#include "kerata/function.h"
#include "kerata/ops.h"
#include "kerata/seed.h"
#include "nn/call_frame.h"
#include "nn/fixed_batch.h"
#include "nn/layer_context.h"
#include "nn/layers/operation.h"
#include "tensor/trace.h"

namespace kerata {
namespace {

constexpr std::string_view kMaskKeyword = "mask";

// Removes the inputs passed as "mask", with their keywords, and gives them, unless the layer reads them itself.
template <class Input>
std::vector<Input> take_masks(const LayerImpl& layer, std::vector<Input>& inputs, Arguments& arguments) {
  if (arguments.keywords.size() > inputs.size()) reject("there are more keywords than inputs");
  if (std::ranges::count(layer.keywords(), kMaskKeyword) > 0 || as_operation(layer) != nullptr) return {};
  const std::vector<Input> masks = arguments.select(inputs, kMaskKeyword);
  const auto unnamed = std::ssize(inputs) - std::ssize(arguments.keywords);
  for (auto i = std::ssize(arguments.keywords) - 1; i >= 0; --i) {
    if (arguments.keywords[i] != kMaskKeyword) continue;
    arguments.keywords.erase(arguments.keywords.begin() + i);
    inputs.erase(inputs.begin() + unnamed + i);
  }
  return masks;
}

Shapes shapes_of(const Tensors& tensors) {
  Shapes shapes;
  for (const Tensor& x : tensors) shapes.push_back(x.shape());
  return shapes;
}

void check_keywords(const LayerImpl& layer, const Arguments& arguments) {
  if (as_operation(layer) != nullptr) return;  // The op itself checks them.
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

// The batch's flags do not fit a tensor whose rows were regrouped. Whatever then looks across its rows is seen to do so
// unguarded, and gets no padding.
Tensor flags_for(const Tensor& x, const Tensor& valid) {
  return x.rank() == 0 || x.shape()[0] == valid.shape()[0] ? valid : ones({x.shape()[0]}, DType::Bool);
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
  nn::CallFrame::note_used(*this);
  if (built_for()) return;
  const PausedTrace untraced;  // What `build` assigns is to happen once, and not at every step.
  const nn::CallFrame frame(nullptr);
  const nn::FixedBatch batch(inputs);
  nn::in_layer(*this, [&] {
    Shapes shapes = inputs;
    Arguments unmasked = arguments;
    take_masks(impl(), shapes, unmasked);
    check_keywords(impl(), unmasked);
    for (Shape& shape : shapes) {
      if (shape.rank() > 0) shape[0] = kAnySize;
    }
    impl().weights_.clear();  // Those of an attempt that failed.
    impl().found_inside_.clear();
    impl().build(shapes, unmasked);
    adopt(frame.used_outside(impl()));
    impl().built_for_ = std::move(shapes);
  });
  if (!impl().weights_.empty()) ++tensor::layers_built();
}

// Weights that turn up after the first call would be missing from what has been listed, trained and saved.
void Layer::adopt(const std::vector<Layer>& used) const {
  LayerImpl& self = impl();
  for (const Layer& inner : used) {
    if (self.was_called_) {
      reject(
          "it calls the layer \"{}\", which has weights, but did not when it was first called; make that layer once, "
          "as a member, and list it in sublayers()",
          inner.name());
    }
    const std::size_t listed = self.sublayers().size();
    self.found_inside_.emplace_back(fmt::format("inner_{}", self.found_inside_.size()), inner);
    if (self.sublayers().size() == listed) {
      reject("it uses the layer \"{}\", which has weights, but sublayers() does not list that", inner.name());
    }
    if (!trainable()) inner.set_trainable(false);
  }
}

Tensors Layer::forward(const Tensors& given, const Arguments& given_arguments, ForwardPass& pass, bool training) const {
  build(shapes_of(given), given_arguments);
  return nn::in_layer(*this, [&] {
    Tensors inputs = given;
    Arguments arguments = given_arguments;
    const Tensors masks = take_masks(impl(), inputs, arguments);
    check_keywords(impl(), arguments);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      Tensor& x = inputs[i];
      const bool is_converted =
          is_float(x.dtype()) ? impl().autocast() : is_integer(x.dtype()) && !impl().takes_integers();
      if (is_converted) x = cast(x, DType::Float32).with_mask(x.mask());
      if (i < masks.size()) x = x.with_mask(cast(masks[i], DType::Bool));
    }

    const Tensor outer_valid = std::exchange(pass.valid, flags_for(inputs.at(0), pass.valid));
    Call call(pass, arguments, training);
    const nn::CallFrame frame(&call);
    Tensors outputs = impl().call(inputs, call);
    pass.valid = outer_valid;
    adopt(frame.used_outside(impl()));
    if (!impl().was_called_) impl().was_called_ = true;  // Written once, since threads may share a layer.
    for (Tensor& y : outputs) {
      if (impl().keeps_mask() && !y.mask().defined()) y = y.with_mask(inputs.at(0).mask());
      if (impl().activity_regularizer_) {
        pass.penalties.push_back(activity_penalty(impl().activity_regularizer_, y, flags_for(y, pass.valid)));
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
  if (inputs.empty()) reject("{} needs an input", name());
  if (Call* outer = nn::CallFrame::current_call(); outer != nullptr && !pass.seed.defined()) {
    return outer->invoke(*this, inputs, arguments);
  }
  if (!pass.valid.defined() && inputs.front().rank() == 0) reject("{} needs an input with a batch axis", name());
  if (!pass.seed.defined()) {
    pass.seed = random_state()[0];
    pass.step = random_state()[1];
  }
  const nn::FixedBatch batch(shapes_of(inputs));
  build(shapes_of(inputs), arguments);  // For the real shapes, before any are made up.

  const std::uint32_t earlier_draws = pass.draws;
  const auto run = [&](const Tensors& rows, const Tensor& valid) {
    ForwardPass own{.valid = valid, .seed = pass.seed, .step = pass.step, .draws = earlier_draws, .cache = pass.cache};
    if (!valid.defined()) own.valid = ones({rows.front().shape()[0]}, DType::Bool);
    Tensors outputs = forward(rows, arguments, own, arguments.training.value_or(false));
    pass.draws = own.draws;
    return tensor::RowResults{std::move(outputs), std::move(own.penalties)};
  };
  auto [outputs, penalties] = tensor::over_batch(run, inputs, pass.valid);
  pass.penalties.insert(pass.penalties.end(), penalties.begin(), penalties.end());
  if (pass.draws != earlier_draws) pass.step.assign(pass.step + 1);
  return outputs;
}

Tensor Layer::operator()(const Tensor& x, const Arguments& arguments) const {
  if (x.symbolic() != nullptr) return (*this)(Symbol(x), arguments);
  ForwardPass pass;
  const Tensors outputs = compute({x}, arguments, pass);
  if (outputs.size() != 1) reject("{} has {} outputs; use compute() to get them all", name(), outputs.size());
  return outputs.front();
}

}  // namespace kerata
