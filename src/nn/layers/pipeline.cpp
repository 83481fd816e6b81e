#include "kerata/layers/pipeline.h"
#include "core/format.h"
#include "nn/layers/computations.h"

namespace kerata {
namespace {

class PipelineLayer : public UnaryLayer {
 public:
  explicit PipelineLayer(std::vector<Layer> layers = {}) : layers_(std::move(layers)) {}

  void describe_options(Fields& fields) override { fields("layers", layers_); }

  void build(const Shape& input) override {
    Symbol y = Input(input.slice(1), {.name = "input"});
    for (const Layer& layer : layers_) y = layer(y);
  }

  Tensor call(const Tensor& x, Call& call) const override {
    Tensor y = x;
    for (const Layer& layer : layers_) y = call.invoke(layer, {y}).at(0);
    return y;
  }

  bool takes_integers() const override { return true; }
  std::vector<std::pair<std::string, Layer>> sublayers() const override { return listed_layers("layers", layers_); }

 private:
  std::vector<Layer> layers_;
};

const Registration<PipelineLayer> pipeline_registration{"Pipeline"};

}  // namespace

Pipeline::Pipeline(std::vector<Layer> layers, const LayerOptions& options)
    : Layer(std::make_shared<PipelineLayer>(std::move(layers)), options) {}

}  // namespace kerata
