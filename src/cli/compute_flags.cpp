#include "cli/compute_flags.h"

#include "cli/flags.h"
#include "cli/model_argument.h"
#include "cli/output.h"
#include "kerata/seed.h"

namespace kerata::cli {
namespace {

Strategy across_ranks(const ComputeFlags& flags) {
  if (!mpi::has_ranks() || (flags.device != "auto" && flags.device != "cpu")) {
    const Strategy strategy = Strategy::hosts(flags.device, flags.replicas);
    note("Using {}: {} hosts with {} replica(s) each", strategy.placement().type(), mpi::size(),
         strategy.placement().local_replicas());
    return strategy;
  }
  if (flags.replicas != 0 && flags.replicas != mpi::size()) {
    reject("each of the {} MPI ranks is one replica, but --replicas is {}; leave it out", mpi::size(), flags.replicas);
  }
  note("Using cpu: {} MPI ranks, the first with {} thread(s)", mpi::size(), num_threads());
  return Strategy::mpi();
}

}  // namespace

void add_precision_flag(CLI::App& parser, std::string& precision) {
  parser.add_option("--precision", precision, "Of products and activations; weights stay float32")
      ->type_name("f32|bf16")
      ->check(CLI::IsMember({"f32", "bf16"}).description(""));
}

void add_shard_flag(CLI::App& parser, Sharding& sharding) {
  const auto choose = [&sharding](const std::string& name) {
    sharding = name == "weights" ? Sharding::Weights : Sharding::Optimizer;
  };
  parser
      .add_option_function<std::string>("--shard", choose,
                                        "Each replica keeps a part of the optimizer's state, or of the weights too")
      ->type_name("optimizer|weights")
      ->check(CLI::IsMember({"optimizer", "weights"}).description(""));
}

void apply_precision(const std::string& precision, Model& model) {
  if (!precision.empty()) model.set_precision(precision == "bf16" ? Precision::BF16 : Precision::F32);
}

void ComputeFlags::declare(CLI::App& parser) {
  parser.add_option("--device", device, "auto (the default), cpu, xla-cpu, gpu, tpu, or a worker as grpc://HOST:PORT")
      ->type_name("NAME");
  declare_all_but_device(parser);
}

void ComputeFlags::declare_all_but_device(CLI::App& parser) {
  add_count(parser, "--replicas", replicas, "How many devices share each batch (default: all)");
  add_shard_flag(parser, sharding);
  add_count(parser, "--threads", threads, "Threads of the cpu device (default: one a core)");
  add_precision_flag(parser, precision);
  parser.add_option("--seed", seed, "Of the initial weights, dropout and shuffling (default: 0)")->type_name("N");
}

ReferenceModel ComputeFlags::open(const std::string& model) const {
  return open_with([&] { return open_model(model); });
}

ReferenceModel ComputeFlags::open_with(const std::function<ReferenceModel()>& make) const {
  if (threads > 0) set_num_threads(threads);
  const Strategy strategy = mpi::size() > 1 ? across_ranks(*this) : Strategy(ClusterResolver(device), replicas);
  if (sharding != Sharding::None && strategy.num_replicas() == 1) warn("--shard changes nothing on one replica");
  const auto scope = strategy.sharded(sharding).scope();
  set_random_seed(seed);
  ReferenceModel opened = make();
  apply_precision(precision, opened.model);
  return opened;
}

}  // namespace kerata::cli
