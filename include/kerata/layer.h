#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "kerata/activation.h"
#include "kerata/call.h"
#include "kerata/weight.h"

namespace kerata {

class Lora;
struct Connection;

/// An output of a layer in a functional model: Keras's `KerasTensor`. It has a type and a shape, which may hold
/// `kAnySize`, and no values. The functions and operators of ops.h take it, and then add a step to the model.
class Symbol : public Tensor {
 public:
  Symbol(const std::shared_ptr<const Connection>& source, int index);
  /// What an op gave for a symbol. Throws an `InputError` for any other tensor.
  Symbol(const Tensor& x);

  /// Where it comes from, and which of that connection's outputs it is.
  const Connection& source() const;
  int index() const;
};

/// A list of symbols, which converts to and from `Tensors`.
class Symbols : public std::vector<Symbol> {
 public:
  using std::vector<Symbol>::vector;
  Symbols(const std::vector<Symbol>& symbols) : std::vector<Symbol>(symbols) {}
  Symbols(const Tensors& tensors) : std::vector<Symbol>(tensors.begin(), tensors.end()) {}
  operator Tensors() const { return {begin(), end()}; }
};

/// The options that every layer has. A layer with more options ends its own struct with these.
struct LayerOptions {
  Shape input_shape{};    ///< Lets a `Sequential` start with this layer in place of an `Input`.
  std::string name{};     ///< By default from the class, as in Keras: "dense", "dense_1" and so on.
  bool trainable = true;  ///< If false, training leaves its weights alone.
};

/// For `Layer::enable_lora`.
struct LoraOptions {
  std::optional<double> lora_alpha{};  ///< The product is scaled by this over the rank. By default the rank.
  Initializer a_initializer = "he_uniform";
  Initializer b_initializer = "zeros";
};

/// What a layer does. To write one, derive from this or from `UnaryLayer`, and pass it to `make_layer`.
class LayerImpl : public Component {
 public:
  using Family = LayerImpl;
  static constexpr std::string_view kNoun = "layer", kModule = "keras.layers";

  /// Checks the inputs' shapes and makes the weights, before the first call. The batch's size is `kAnySize`.
  virtual void build(const Shapes& /*inputs*/, const Arguments& /*arguments*/) {}
  /// Computes the outputs. It is also traced to find their shapes, so it must change nothing but variables.
  virtual Tensors call(const Tensors& inputs, Call& call) const = 0;

  /// The keyword arguments, besides "training", that `call` reads. Any other is refused.
  virtual std::vector<std::string> keywords() const { return {}; }
  /// Whether the outputs keep the first input's mask. A layer that makes its own uses `Tensor::with_mask`.
  virtual bool keeps_mask() const { return false; }
  /// Whether integer inputs are left as they are. By default they are converted to float32.
  virtual bool takes_integers() const { return false; }
  /// Whether float16 and bfloat16 inputs are converted to float32.
  virtual bool autocast() const { return true; }
  /// If the first input holds indices, how many there are, so that `fit` can check the data against that.
  virtual std::optional<std::int64_t> index_range() const { return std::nullopt; }
  /// The layers that this one contains, each with the attribute under which Keras saves it. By default they are those
  /// with weights that its `build` or its first call has used.
  virtual std::vector<std::pair<std::string, Layer>> sublayers() const;
  /// The variables that it carries from one batch to the next. Checkpoints hold them; a model's file does not.
  virtual Variables own_state() const { return {}; }
  /// For the library's own use: the layer's low-rank adapter, if it can have one.
  virtual Lora* lora() { return nullptr; }

  /// Lists this layer's own options.
  virtual void describe_options(Fields& /*fields*/) {}
  /// Lists those and the ones that all layers have.
  void describe(Fields& fields) final;

  const std::string& name() const;
  bool trainable() const { return common_.trainable; }
  /// The weights that `add_weight` made, in Keras's order: the trainable ones first.
  Weights own_weights() const { return weights_; }

 protected:
  /// Makes a float32 weight; call it in `build`.
  /// A name such as "cell/kernel" stands for a weight that Keras keeps in the sublayer `cell`.
  Weight add_weight(const std::string& name, const Shape& shape, const WeightOptions& options = {});

 private:
  friend class Layer;
  friend class Lora;

  mutable LayerOptions common_;  // The default name is made when it is first read.
  Regularizer activity_regularizer_;
  std::string dtype_policy_ = "float32";
  Weights weights_;
  std::optional<Shapes> built_for_;
  Variables random_state_;
  bool was_called_ = false;
  std::vector<std::pair<std::string, Layer>> found_inside_;
};

/// A layer with one input and one output.
class UnaryLayer : public LayerImpl {
 public:
  /// Checks the input's shape and makes the weights, before the first call. The batch's size is `kAnySize`.
  virtual void build(const Shape& /*input*/) {}
  /// Computes the output for a batch. It is traced, so it must change nothing but variables.
  virtual Tensor call(const Tensor& x, Call& call) const = 0;

 private:
  void build(const Shapes& inputs, const Arguments& arguments) final;
  Tensors call(const Tensors& inputs, Call& call) const final;
};

/// A layer. Copies are the same layer, with the same weights.
class Layer : public Handle<LayerImpl> {
 public:
  Layer() = default;
  template <std::derived_from<LayerImpl> Derived, class Options = LayerOptions>
  explicit Layer(std::shared_ptr<Derived> impl, const Options& options = {}) : Handle(std::move(impl)) {
    LayerOptions common{.input_shape = options.input_shape, .name = options.name};
    if constexpr (requires { options.trainable; }) common.trainable = options.trainable;
    set_common(common);
    if constexpr (requires { options.activity_regularizer; }) set_activity_regularizer(options.activity_regularizer);
  }

  /// The functional form: connects the layer to the outputs of others.
  Symbol operator()(const Symbol& input, const Arguments& arguments = {}) const;
  Symbol operator()(std::initializer_list<Symbol> inputs, const Arguments& arguments = {}) const;
  Symbol operator()(const Symbols& inputs, const Arguments& arguments = {}) const;
  /// The same, for a layer with any number of outputs.
  Symbols connect(const Symbols& inputs, const Arguments& arguments = {}) const;

  /// Computes the output, at once or as a part of a `function`. Inside another layer's call it is `Call::invoke`.
  /// If `x` is a symbol, it is the functional form.
  Tensor operator()(const Tensor& x, const Arguments& arguments = {}) const;
  /// The same, for any number of inputs and outputs. `pass` may bring `valid` flags, and gets the penalties.
  Tensors compute(const Tensors& inputs, const Arguments& arguments, ForwardPass& pass) const;

  /// Makes the weights for inputs of these shapes, batch axis included, unless they are made already.
  void build(const Shapes& inputs, const Arguments& arguments = {}) const;
  /// The input shapes that the layer was built for, if it has been.
  const std::optional<Shapes>& built_for() const { return impl().built_for_; }

  const std::string& name() const { return impl().name(); }
  /// The `input_shape` option, without the batch axis. Empty if none was given.
  const Shape& declared_input_shape() const { return impl().common_.input_shape; }
  /// Keras's dtype policy: "float32" or "mixed_bfloat16".
  const std::string& dtype_policy() const { return impl().dtype_policy_; }
  bool trainable() const { return impl().trainable(); }
  /// Freezes or thaws the layer and all that it contains.
  void set_trainable(bool trainable) const;
  /// Adds the penalty of each output, divided by the number of rows, to the loss.
  void set_activity_regularizer(const Regularizer& regularizer) const { impl().activity_regularizer_ = regularizer; }

  /// Its own weights and then those of the layers it contains, each once, in Keras's order.
  Weights weights() const;
  /// Those that training updates: they are trainable, and no layer that holds them is frozen.
  Weights trainable_weights() const;
  Weights non_trainable_weights() const;
  /// The number of elements in `weights()`; 0 until the layer is built.
  std::int64_t count_params() const;
  /// The values of `weights()`, in host memory.
  Arrays get_weights() const;
  /// Assigns `weights()`, in their order. Changes nothing unless all the shapes fit.
  void set_weights(const Arrays& values) const;
  /// The sum of the trainable weights' regularizers.
  Tensor regularization_loss() const;

  /// Freezes the kernel of a built Dense, EinsumDense, Embedding or convolution, and adds to it a trainable product of
  /// two matrices of this rank. Called again, it folds that product into the kernel, and starts the matrices afresh.
  void enable_lora(std::int64_t rank, const LoraOptions& options = {}) const;

  /// What it and the layers that it contains carry from one batch to the next, as `stateful` ones do.
  Variables states() const;
  /// Sets `states()` to zero.
  void reset_state() const;

  /// The uint32 variables "seed" and "step", on which the random numbers of a pass that starts here depend.
  const Variables& random_state() const;

 private:
  friend class Call;

  void set_common(const LayerOptions& options) const;
  void adopt(const std::vector<Layer>& used) const;
  Tensors forward(const Tensors& inputs, const Arguments& arguments, ForwardPass& pass, bool training) const;
};

/// Makes a layer of your own class: `make_layer<Scale>(2.0)`.
template <std::derived_from<LayerImpl> Impl, class... Parameters>
Layer make_layer(Parameters&&... parameters) {
  return Layer(std::make_shared<Impl>(std::forward<Parameters>(parameters)...));
}

/// One use of a layer in a functional model.
struct Connection {
  Layer layer;
  Symbols inputs;  ///< Empty for an `Input`.
  Arguments arguments;
  Shapes output_shapes;
  std::vector<DType> output_dtypes;
  std::int64_t batch_size = kAnySize;  ///< That of the first `Input` before it that has one.
};

struct InputOptions {
  DType dtype = DType::Float32;
  std::string name{};
  std::int64_t batch_size = kAnySize;  ///< How many rows a `stateful` layer keeps a state for. No other reads it.
};

/// An input of a model. `shape` is that of one sample, and may hold `kAnySize`.
class Input : public Symbol {
 public:
  explicit Input(const Shape& shape, const InputOptions& options = {});
};

/// Starts the default names ("dense", "dense_1", ...) of this thread's layers afresh.
void reset_layer_names();

}  // namespace kerata
