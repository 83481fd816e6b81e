#include "kerata/layers/bidirectional.h"

#include "nn/layers/sequence_layer.h"

namespace kerata {
namespace {

// While it loads a file, Keras copies the wrapped layer, drops it, and remembers its parts by their addresses, which
// other objects may then take. It holds on to a layer that has a shared id. Equal layers may share one, since each is
// only copied.
Config kept_alive_in_keras(Config layer) {
  const std::uint64_t id = std::hash<std::string>{}(layer.dump()) >> 12 | std::uint64_t{1} << 52;
  layer.set("shared_object_id", id);
  return layer;
}

class BidirectionalLayer : public LayerImpl {
 public:
  BidirectionalLayer() = default;
  BidirectionalLayer(Layer layer, const BidirectionalOptions& options)
      : forward_(std::move(layer)), backward_(options.backward_layer), merge_mode_(options.merge_mode) {
    with_context("Bidirectional", [&] { make_directions(); });
  }

  void describe_options(Fields& fields) override {
    fields("merge_mode", merge_mode_);
    if (fields.reading()) {
      fields("layer", forward_);
    } else {
      Config layer = kept_alive_in_keras(to_config(forward_));
      fields("layer", layer);
    }
    fields("backward_layer", backward_);
    fields.fixed("num_constants", 0);
    if (fields.reading() && forward_) make_directions();
  }

  void check() const override {
    if (merge_mode_) expect_one_of("merge_mode", *merge_mode_, {"concat", "sum", "mul", "ave"});
    const SequenceLayer &forward = recurrent(forward_), &backward = recurrent(backward_);
    if (forward.go_backwards() == backward.go_backwards()) {
      reject("expected layer and backward_layer to differ in go_backwards, found {} in both", forward.go_backwards());
    }
    if (forward.return_sequences() != backward.return_sequences() ||
        forward.return_state() != backward.return_state()) {
      reject("expected layer and backward_layer to agree in return_sequences and return_state, but they differ");
    }
  }

  void build(const Shapes& inputs, const Arguments& /*arguments*/) override {
    if (inputs.empty()) reject("expected a sequence, found no input");
    forward_.build({inputs[0]});
    backward_.build({inputs[0]});
  }

  Tensors call(const Tensors& inputs, Call& call) const override {
    const auto forward_states = std::ssize(recurrent(forward_).state_shapes());
    const auto states = forward_states + std::ssize(recurrent(backward_).state_shapes());
    if (inputs.size() != 1 && std::ssize(inputs) != 1 + states) {
      reject("expected {} tensors as initial_state, found {}", states, inputs.size() - 1);
    }
    const auto run = [&](const Layer& layer, Tensors::const_iterator first, Tensors::const_iterator last) {
      Tensors own{inputs[0]};
      own.insert(own.end(), first, last);
      return call.invoke(layer, own);
    };
    const auto middle = inputs.size() == 1 ? inputs.end() : inputs.begin() + 1 + forward_states;
    const Tensors forward = run(forward_, inputs.begin() + 1, middle);
    const Tensors backward = run(backward_, middle, inputs.end());

    Tensors outputs = merge(forward[0], recurrent(forward_).return_sequences() ? flip(backward[0], 1) : backward[0]);
    for (Tensor& output : outputs) output = output.with_mask(forward[0].mask());
    outputs.insert(outputs.end(), forward.begin() + 1, forward.end());
    outputs.insert(outputs.end(), backward.begin() + 1, backward.end());
    return outputs;
  }

  std::vector<std::string> keywords() const override { return {"initial_state"}; }

  std::vector<std::pair<std::string, Layer>> sublayers() const override {
    return {{"forward_layer", forward_}, {"backward_layer", backward_}};
  }

 private:
  static SequenceLayer& recurrent(const Layer& layer) {
    auto* impl = dynamic_cast<SequenceLayer*>(&layer.impl());
    if (impl == nullptr || impl->is_cell())
      reject("expected a recurrent layer, such as a SimpleRNN, an LSTM or a GRU, found the layer {}", layer.name());
    return *impl;
  }

  // A layer with the same options and weights of its own.
  static Layer copy(const Layer& layer, const std::string& prefix, bool go_backwards) {
    Config serialized = to_config(layer);
    Config options = serialized.at("config");
    options.set("name", layer.name().starts_with(prefix) ? layer.name() : prefix + layer.name());
    options.set("go_backwards", go_backwards);
    serialized.set("config", options);
    Layer result;
    from_config(serialized, result);
    return result;
  }

  void make_directions() {
    const bool go_backwards = recurrent(forward_).go_backwards();
    if (!backward_) backward_ = copy(forward_, "backward_", !go_backwards);
    forward_ = copy(forward_, "forward_", go_backwards);
    for (const Layer& layer : {forward_, backward_}) {
      recurrent(layer).set_zero_output_for_mask(recurrent(layer).return_sequences());
    }
  }

  Tensors merge(const Tensor& forward, const Tensor& backward) const {
    if (!merge_mode_) return {forward, backward};
    if (*merge_mode_ == "concat") return {concatenate({forward, backward}, -1)};
    if (forward.shape() != backward.shape()) {
      reject("merge_mode \"{}\" expects as many units in both directions, found {} and {}", *merge_mode_,
             forward.shape()[-1], backward.shape()[-1]);
    }
    if (*merge_mode_ == "mul") return {forward * backward};
    return {*merge_mode_ == "sum" ? forward + backward : (forward + backward) * 0.5};
  }

  Layer forward_, backward_;
  std::optional<std::string> merge_mode_ = "concat";
};

const Registration<BidirectionalLayer> bidirectional_registration{"Bidirectional"};

}  // namespace

Bidirectional::Bidirectional(const Layer& layer, const BidirectionalOptions& options)
    : Layer(std::make_shared<BidirectionalLayer>(layer, options), options) {
  if (!options.trainable) set_trainable(false);
}

}  // namespace kerata
