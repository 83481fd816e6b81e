#include <algorithm>

#include "core/file.h"
#include "core/format.h"
#include "core/stopwatch.h"
#include "distribute/shares.h"
#include "kerata/model.h"
#include "tensor/target.h"
#include "train/objective.h"

namespace kerata {
namespace {

// The types of one replica's inputs, then its targets, then its `valid` flags. There is no data to take them from.
std::vector<graph::Type> batch_types(const Model& model, std::int64_t rows) {
  if (model.inputs().empty()) reject("its input's shape is not known; start it with an Input");
  std::vector<graph::Type> types;
  for (const Symbol& input : model.inputs()) {
    types.push_back({input.dtype(), input.shape().with(0, rows)});
    if (!types.back().shape.is_known()) reject("its input is {}, but only the batch's size may be open", input.shape());
  }
  const Losses& losses = model.compile_options()->loss;
  for (std::size_t i = 0; i < model.outputs().size(); ++i) {
    const Loss loss = losses.empty() ? Loss() : losses[std::min(i, losses.size() - 1)];
    if (!loss) continue;
    const Shape shape = model.outputs()[i].shape().with(0, rows);
    types.push_back(loss.impl().targets() == Targets::ClassNumbers ? graph::Type{DType::Int32, shape.slice(0, -1)}
                                                                   : graph::Type{DType::Float32, shape});
  }
  types.push_back({DType::Bool, {rows}});
  return types;
}

tensor::TracedFunction trace_training_step(const Model& model, std::int64_t batch_size, int replicas) {
  const auto step = [&](const Tensors& arguments) {
    const auto targets = arguments.begin() + std::ssize(model.inputs());
    train::Objective().train(model, {.x = {arguments.begin(), targets},
                                     .y = {targets, arguments.end() - 1},
                                     .valid = arguments.back(),
                                     .rows = batch_size});
    return Tensors{};
  };
  return tensor::trace(step, batch_types(model, distribute::share_size(batch_size, replicas)), replicas);
}

}  // namespace

StepCost Model::compile_for(std::string_view target_name, const TargetOptions& options) {
  const tensor::Target target(target_name, options.sharding);
  if (!compile_options()) reject("call compile() before compile_for()");
  if (options.batch_size < 1) reject("batch_size must be at least 1, found {}", options.batch_size);
  return with_context(fmt::format("the model \"{}\"", name()), [&] {
    const tensor::TracedFunction step = trace_training_step(*this, options.batch_size, target.replicas());
    const Stopwatch stopwatch;
    const backends::Statistics found = target.compile(step, precision());
    const StepCost cost{found.replicas,          stopwatch.seconds(),  found.flops,          found.bytes_accessed,
                        found.peak_memory_bytes, found.argument_bytes, found.temporary_bytes};
    if (!options.emit.empty()) write_file(options.emit, target.stablehlo(step, precision()));
    return cost;
  });
}

}  // namespace kerata
