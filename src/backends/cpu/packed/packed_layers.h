#pragma once

#include <unordered_map>
#include "backends/cpu/packed/chain.h"

namespace kerata::backends::cpu {

// The layers of a frozen graph that run on packed weights. Without a store in the settings there are none.
class PackedLayers {
 public:
  PackedLayers(const graph::Values& results, const Settings& settings);

  // One for each chain, with no kernel.
  std::vector<Group> groups() const;
  // False, and nothing is done, if the group is not one of those.
  bool lower(Lowering& lowering, const Group& group) const;

 private:
  std::unordered_map<graph::Value, packed::Chain> chains_;  // By their results.
};

// A new store, or null where products in bfloat16 are faster than packed ones.
std::shared_ptr<packed::Store> store_for(Precision precision);

}  // namespace kerata::backends::cpu
