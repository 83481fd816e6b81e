#include "backends/cpu/packed/packed_layers.h"
#include "backends/cpu/simd/bf16.h"

namespace kerata::backends::cpu {
namespace {

std::unique_ptr<packed::Stage> stage_of(const packed::Layer& layer, const packed::Context& context) {
  if (layer.is_by_channel()) return channel_stage(layer, context);
  if (std::unique_ptr<packed::Stage> stage = winograd_stage(layer, context)) return stage;
  return product_stage(layer, context);
}

}  // namespace

PackedLayers::PackedLayers(const graph::Values& results, const Settings& settings) {
  if (settings.packed == nullptr) return;
  const std::vector<packed::Layer> layers = packed::find_layers(results);
  packed::Context context{.store = settings.packed.get()};
  for (const packed::Layer& layer : layers)
    context.weight_bytes += layer.weights.defined() ? layer.weights.size() * 4 : 0;
  for (const packed::Layer& layer : layers) {
    packed::Link link{layer, stage_of(layer, context)};
    packed::Chain chain;
    if (const auto before = chains_.find(without_reshapes(layer.source));
        before != chains_.end() && continues(before->second, link)) {
      chain = std::move(chains_.extract(before).mapped());
    }
    chain.push_back(std::move(link));
    chains_.emplace(layer.result(), std::move(chain));
  }
}

std::vector<Group> PackedLayers::groups() const {
  std::vector<Group> groups;
  for (const auto& [result, chain] : chains_) {
    Group& group = groups.emplace_back(Group{.anchor = chain.back().layer.anchor, .outputs = {result}});
    for (const packed::Link& link : chain) {
      if (link.layer.zeros_around) group.members.push_back(link.layer.zeros_around);
      if (link.layer.anchor != group.anchor) group.members.push_back(link.layer.anchor);
      group.members.insert(group.members.end(), link.layer.followers.begin(), link.layer.followers.end());
    }
  }
  return groups;
}

bool PackedLayers::lower(Lowering& lowering, const Group& group) const {
  if (group.kernel != nullptr) return false;
  lower_chain(lowering, chains_.at(group.outputs.front()));
  return true;
}

std::shared_ptr<packed::Store> store_for(Precision precision) {
  return precision == Precision::BF16 && simd::has_bf16_products() ? nullptr : std::make_shared<packed::Store>();
}

}  // namespace kerata::backends::cpu
