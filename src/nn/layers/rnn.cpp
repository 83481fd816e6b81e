#include "kerata/layers/rnn.h"
#include "core/format.h"
#include "nn/layers/computations.h"
#include "nn/layers/sequence_layer.h"

namespace kerata {
namespace {

const SequenceLayer* built_in_cell(const Layer& cell) {
  const auto* impl = dynamic_cast<const SequenceLayer*>(&cell.impl());
  return impl != nullptr && impl->is_cell() ? impl : nullptr;
}

void expect_cell(const Layer& cell) {
  if (built_in_cell(cell) == nullptr && dynamic_cast<const RNNCell*>(&cell.impl()) == nullptr) {
    reject("expected a cell, such as an LSTMCell or a class derived from RNNCell, found the layer {}", cell.name());
  }
}

Shapes states_of_cell(const Layer& cell) {
  const SequenceLayer* built_in = built_in_cell(cell);
  return built_in != nullptr ? built_in->state_shapes() : static_cast<const RNNCell&>(cell.impl()).state_shapes();
}

Tensors run_cell(const Layer& cell, const Tensor& x, const Tensors& states, const SequenceRule& rule, Call& call) {
  if (const SequenceLayer* built_in = built_in_cell(cell)) return built_in->run(x, states, rule, call);
  const auto step = [&](const Tensor& input, Tensors given) {
    given.insert(given.begin(), input);
    return call.invoke(cell, given);
  };
  return scan_sequence(step, x, states, rule);
}

class RNNLayer : public SequenceLayer {
 public:
  explicit RNNLayer(Layer cell = {}, const RNNOptions& options = {}) : SequenceLayer(options), cell_(std::move(cell)) {}

  void describe_options(Fields& fields) override {
    fields("cell", cell_);
    SequenceLayer::describe_options(fields);
  }
  void check() const override { expect_cell(cell_); }

  Shapes state_shapes() const override { return states_of_cell(cell_); }
  Tensors run(const Tensor& x, const Tensors& states, const SequenceRule& rule, Call& call) const override {
    return run_cell(cell_, x, states, rule, call);
  }
  std::vector<std::pair<std::string, Layer>> sublayers() const override { return {{"cell", cell_}}; }

 private:
  void build_step(const Shape& step) override { cell_.build({step}); }

  Layer cell_;
};

// Each cell goes through the whole sequence before the next, which gives what going step by step does.
class StackedRNNCellsLayer : public SequenceLayer {
 public:
  explicit StackedRNNCellsLayer(std::vector<Layer> cells = {}) : SequenceLayer(RNNOptions()), cells_(std::move(cells)) {
    make_cell();
  }

  void describe_options(Fields& fields) override { fields("cells", cells_); }
  void check() const override {
    if (cells_.empty()) reject("expected at least one cell");
    for (const Layer& cell : cells_) expect_cell(cell);
  }

  Shapes state_shapes() const override {
    Shapes shapes;
    for (const Layer& cell : cells_) std::ranges::copy(states_of_cell(cell), std::back_inserter(shapes));
    return shapes;
  }

  Tensors run(const Tensor& x, const Tensors& states, const SequenceRule& rule, Call& call) const override {
    const auto in_order = [&](const Tensor& all) { return rule.go_backwards && all.defined() ? flip(all, 1) : all; };
    const Tensor mask = in_order(x.mask());
    Tensors results{in_order(x)};
    for (const Layer& cell : cells_) {
      const auto first = states.begin() + std::ssize(results) - 1;
      const SequenceRule own{false, rule.return_sequences || &cell != &cells_.back(), rule.zero_output_for_mask};
      const Tensors given = run_cell(cell, results[0].with_mask(mask),
                                     Tensors(first, first + std::ssize(states_of_cell(cell))), own, call);
      results[0] = given[0];
      results.insert(results.end(), given.begin() + 1, given.end());
    }
    return results;
  }
  std::vector<std::pair<std::string, Layer>> sublayers() const override { return listed_layers("cells", cells_); }

 private:
  void build_step(const Shape& step) override {
    Shape shape = step;
    for (const Layer& cell : cells_) {
      cell.build({shape});
      Symbols inputs{Input(shape.slice(1), {.name = "step"})};
      for (const Shape& state : states_of_cell(cell)) inputs.push_back(Input(state, {.name = "state"}));
      shape = cell.connect(inputs).at(0).shape();
    }
  }

  std::vector<Layer> cells_;
};

const Registration<RNNLayer> rnn_registration{"RNN"};
const Registration<StackedRNNCellsLayer> stacked_cells_registration{"StackedRNNCells"};

}  // namespace

RNN::RNN(const Layer& cell, const RNNOptions& options) : Layer(std::make_shared<RNNLayer>(cell, options), options) {}

StackedRNNCells::StackedRNNCells(std::vector<Layer> cells, const LayerOptions& options)
    : Layer(std::make_shared<StackedRNNCellsLayer>(std::move(cells)), options) {}

}  // namespace kerata
