#pragma once

#include <list>
#include <memory>
#include <optional>

#include "kerata/model.h"
#include "train/input_scale.h"
#include "train/network.h"

namespace kerata {

struct TableEncoding;

namespace train {
class LastCheckpoint;
class Step;
}  // namespace train

// What the copies of one Model share.
class ModelImpl : public LayerImpl, public std::enable_shared_from_this<ModelImpl> {
 public:
  explicit ModelImpl(train::Network network) : network_(std::move(network)) {}
  // A Sequential.
  ModelImpl() : stack_(std::in_place) {}

  static ModelImpl& of(const Model& model) { return static_cast<ModelImpl&>(model.impl()); }

  std::string class_name() const override { return stack_ ? "Sequential" : "Functional"; }
  void build(const Shapes& inputs, const Arguments& arguments) override;
  Tensors call(const Tensors& inputs, Call& call) const override;
  std::vector<std::string> keywords() const override { return network_.keywords(); }
  bool takes_integers() const override { return true; }
  bool autocast() const override { return false; }
  std::optional<std::int64_t> index_range() const override { return index_range_of(0); }
  std::vector<std::pair<std::string, Layer>> sublayers() const override;

  const train::Network& network() const { return network_; }
  const std::vector<Layer>& layers() const { return stack_ ? *stack_ : network_.layers(); }
  // How many indices there are, if a layer takes this input as indices.
  std::optional<std::int64_t> index_range_of(std::size_t input) const;

  // Both are for a Sequential, and change nothing if they throw.
  void push(const Layer& layer);
  void start_from(const Symbol& input);

  std::optional<CompileOptions> compiled;
  Placement placement = Placement::current().value_or(Placement());
  std::optional<Precision> precision;
  std::shared_ptr<const TableEncoding> table_encoding;
  std::vector<std::string> class_names;
  std::vector<std::string> input_keys, output_keys;  // Where the file that it came from has them in a dict.
  train::InputScales input_scales;
  std::vector<std::shared_ptr<train::LastCheckpoint>> last_checkpoints;
  Compilations compilations;
  std::int64_t passes = 0;                        // Over training data, so that each `fit` shuffles afresh.
  std::list<std::shared_ptr<train::Step>> steps;  // The latest used first.

 private:
  train::Network network_;
  std::optional<std::vector<Layer>> stack_;
};

}  // namespace kerata
