#include <algorithm>
#include <bit>
#include <utility>

#include "core/format.h"
#include "tensor/ranks.h"
#include "train/epoch.h"

namespace kerata {
namespace {

// By replica. Each rank holds its own, and gets all.
std::vector<Tensors> of_all_ranks(const tensor::Ranks& ranks, const std::vector<Tensors>& own) {
  if (!ranks.are_several()) return own;
  std::vector<Tensors> all;
  for (std::size_t output = 0; output < own.front().size(); ++output) {
    Tensors local;
    for (const Tensors& outputs : own) local.push_back(outputs[output]);
    const Tensors shares = ranks.gather_replicas("collecting predictions", local);
    all.resize(shares.size());
    for (std::size_t replica = 0; replica < shares.size(); ++replica) all[replica].push_back(shares[replica]);
  }
  return all;
}

// Downloads one call's outputs, without the padding, and appends each to its list.
void collect_outputs(const tensor::Ranks& ranks, const train::Runner::Advance& call, std::vector<Arrays>& parts) {
  std::int64_t left = call.rows;
  for (const Tensors& outputs : of_all_ranks(ranks, call.outputs)) {
    if (left == 0) break;
    const std::int64_t rows = std::min(left, outputs.front().shape()[0]);
    parts.resize(outputs.size());
    for (std::size_t i = 0; i < outputs.size(); ++i) parts[i].push_back(outputs[i].to_array().slice(0, rows));
    left -= rows;
  }
}

Array only_output(const Model& model, const Arrays& outputs) {
  if (outputs.size() != 1) reject("the model \"{}\" has {} outputs; use predict_all()", model.name(), outputs.size());
  return outputs.front();
}

}  // namespace

Arrays Model::predict_all(const Dataset& data) {
  if (data.is_endless()) reject("the Dataset repeats without end, so it cannot be predicted");
  train::Runner runner(*this, train::Mode::Predict, data.batch_size() ? data : train::in_batches(data, std::nullopt));
  runner.start_pass(0);
  runner.freeze_weights();
  const tensor::Ranks ranks(placement());
  std::vector<Arrays> parts;
  // Each call's outputs are read while the next call runs.
  train::Runner::Advance last = runner.advance(1);
  while (!runner.at_end()) collect_outputs(ranks, std::exchange(last, runner.advance(1)), parts);
  runner.wait();
  collect_outputs(ranks, last, parts);

  Arrays outputs;
  for (const Arrays& batches : parts) outputs.push_back(concatenate(batches));
  return outputs;
}

Arrays Model::predict_all(const Arrays& x, const PredictOptions& options) {
  const Dataset rows = Dataset::from_arrays(x);
  // A few rows are padded only up to a power of two: little work is wasted, and few sizes are ever compiled.
  const auto enough = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(x.front().rows())));
  return predict_all(train::in_batches(rows, std::min(options.batch_size, enough)));
}

Array Model::predict(const Arrays& x, const PredictOptions& options) {
  return only_output(*this, predict_all(x, options));
}

Array Model::predict(const Dataset& batches) { return only_output(*this, predict_all(batches)); }

}  // namespace kerata
