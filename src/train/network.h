#pragma once

#include <string>
#include <vector>

#include "kerata/layer.h"

namespace kerata::train {

// The layers between some inputs and some outputs.
class Network {
 public:
  Network() = default;
  // Throws if an output needs an input that is not listed, or if two layers have one name.
  Network(Symbols inputs, Symbols outputs);

  const Symbols& inputs() const { return inputs_; }
  const Symbols& outputs() const { return outputs_; }
  // In the order they run.
  const std::vector<const Connection*>& connections() const { return connections_; }
  // In Keras's order, which is that of the weights in its files.
  const std::vector<Layer>& layers() const { return layers_; }

  // "mask" gives masks to the first inputs. This keyword gives one to a later input alone.
  static std::string mask_keyword(std::size_t input);
  std::vector<std::string> keywords() const;

  Tensors run(const Tensors& arguments, Call& call) const;

 private:
  Symbols inputs_;
  Symbols outputs_;  // These keep the connections alive.
  std::vector<const Connection*> connections_;
  std::vector<Layer> layers_;
};

}  // namespace kerata::train
