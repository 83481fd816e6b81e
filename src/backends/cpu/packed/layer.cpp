#include "backends/cpu/packed/layer.h"
#include <algorithm>
#include <cmath>
#include "backends/cpu/compiler/view.h"
#include "graph/freeze.h"
#include "graph/node_map.h"
#include "graph/ops.h"

namespace kerata::backends::cpu::packed {
namespace {

using graph::Op;

Shape as_images(const Shape& shape) { return shape.rank() == 2 ? Shape{shape[0], 1, 1, shape[1]} : shape; }

class LayerFinder {
 public:
  explicit LayerFinder(const graph::Values& results) : order_(graph::topological_order(results)) {
    for (const graph::Value& result : results) readers_[*result].push_back(nullptr);
    for (const graph::Value& node : order_) {
      for (const graph::Value& operand : node->operands) readers_[*operand].push_back(node);
    }
  }

  // Of two products whose sum is taken, the later one adds the other.
  std::vector<Layer> find() {
    std::vector<Layer> layers;
    for (auto node = order_.rbegin(); node != order_.rend(); ++node) {
      const Array weights = packable_weights(**node);
      if (!weights.defined() && !is_max_pool(**node)) continue;
      Layer& layer = layers.emplace_back(Layer{.anchor = *node, .source = (*node)->operands[0], .weights = weights});
      if (!weights.defined()) take_padding(layer);
      layer.has_private_source = sole_reader(without_reshapes(layer.source)) != nullptr;
      for (graph::Value next = sole_reader(*node); next && take(layer, next); next = sole_reader(next)) {
        layer.followers.push_back(next);
        taken_.insert(*next);
      }
    }
    std::ranges::reverse(layers);
    return layers;
  }

 private:
  static bool is_max_pool(const graph::Node& node) {
    constexpr std::int64_t kLeastChannels = 8, kMostTaps = 25;
    if (node.op != Op::ReduceWindow || node.shape().rank() != 4 || node.type.bytes() == 0) return false;
    const auto& spec = node.get<graph::PoolSpec>();
    return spec.reduction == graph::Reduction::Max && node.shape()[3] >= kLeastChannels &&
           spec.window[0] * spec.window[1] <= kMostTaps && node.operands[0]->type.bytes() > 0;
  }

  // Through any reshapes. Null if there are several, or it is a result.
  graph::Value sole_reader(graph::Value value) const {
    do {
      const graph::Values& readers = readers_.at(*value);
      value = readers.size() == 1 ? readers[0] : nullptr;
    } while (value && is_view(*value) && without_reshapes(value) != value);
    return value;
  }

  void take_padding(Layer& pool) const {
    const auto& spec = pool.anchor->get<graph::PoolSpec>();
    const graph::Sizes none(2);
    if (pool.source->op != Op::Pad || spec.pad_low != none || spec.pad_high != none) return;
    const auto& [low, high, interior] = pool.source->get<graph::PadSpec>();
    if (low[0] + low[3] + high[0] + high[3] + std::ranges::max(interior) > 0) return;
    if (readers_.at(*pool.source).size() != 1 || pool.source->operands[0]->type.bytes() == 0) return;
    pool.zeros_around = pool.source;
    pool.source = pool.zeros_around->operands[0];
  }

  // A kernel adds the bias, then the residual, and then clamps.
  bool take(Layer& layer, const graph::Value& node) const {
    if (node->operands.size() != 2 || !graph::is_elementwise(node->op) || taken_.contains(*node)) return false;
    const graph::Value& other = node->operands[without_reshapes(node->operands[0]) == layer.result() ? 1 : 0];
    simd::Finish& finish = layer.finish;
    const std::optional<double> number = graph::splat_value(other);
    if (node->op == Op::Maximum || node->op == Op::Minimum) {
      if (!number || !std::isfinite(*number) || std::isfinite(finish.high)) return false;
      if (node->op == Op::Maximum && std::isfinite(finish.low)) return false;
      (node->op == Op::Maximum ? finish.low : finish.high) = static_cast<float>(*number);
      return true;
    }
    if (node->op != Op::Add || layer.residual || std::isfinite(finish.low) || std::isfinite(finish.high)) return false;
    if (const graph::Value row = graph::repeated_row(other, layer.anchor->shape()[-1]);
        row && row->op == Op::Constant && layer.weights.defined() && !layer.bias.defined()) {
      const Array& bias = row->get<Array>();
      layer.bias = bias.size() == 1 ? Array::full({layer.anchor->shape()[-1]}, bias.item()) : bias;
      return true;
    }
    if (is_view(*without_reshapes(other))) return false;  // It would have to be copied first.
    layer.residual = other;
    return true;
  }

  graph::Values order_;
  graph::NodeMap<graph::Values> readers_;
  graph::NodeSet taken_;
};

}  // namespace

Shape Layer::source_shape() const { return as_images(source->shape()); }

Shape Layer::result_shape() const { return as_images(anchor->shape()); }

bool Layer::is_by_channel() const {
  return anchor->op == Op::ReduceWindow || (anchor->op == Op::Conv && anchor->get<graph::ConvSpec>().groups > 1);
}

double Layer::work() const {
  const Shape pixels = (anchor->op == Op::ConvInputGrad ? source_shape() : result_shape()).slice(0, 3);
  const std::int64_t per_pixel =
      weights.defined() ? weights.size() : Shape(anchor->get<graph::PoolSpec>().window).elements() * anchor->shape()[3];
  return static_cast<double>(pixels.elements()) * static_cast<double>(per_pixel);
}

Array packable_weights(const graph::Node& node) {
  // A convolution with so few filters is faster with its vectors along the channels.
  constexpr std::int64_t kFewFilters = 4;
  if (node.op != Op::Dot && node.op != Op::Conv && node.op != Op::ConvInputGrad) return {};
  const graph::Value &source = node.operands[0], &stored = without_reshapes(node.operands[1]);
  const Shape& shape = node.operands[1]->shape();
  if (stored->op != Op::Constant || node.type.bytes() == 0 || source->type.bytes() == 0) return {};
  if (node.op == Op::Dot) {
    if (shape.rank() != 2 || node.get<graph::DotSpec>().transpose_lhs) return {};
  } else {
    const std::int64_t groups = node.get<graph::ConvSpec>().groups;
    const bool is_depthwise = node.op == Op::Conv && shape[-2] == 1 && shape[-1] == groups;
    if (shape.rank() != 4 || node.shape()[3] <= kFewFilters || (groups > 1 && !is_depthwise)) return {};
  }
  return stored->get<Array>().reshape(shape);
}

std::vector<Layer> find_layers(const graph::Values& results) { return LayerFinder(results).find(); }

}  // namespace kerata::backends::cpu::packed
