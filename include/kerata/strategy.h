#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kerata/dataset.h"
#include "kerata/device.h"
#include "kerata/function.h"
#include "kerata/mpi.h"

namespace kerata {

/// The workers that a resolver found. There are none if it took this machine's own devices.
struct ClusterSpec {
  struct Task {
    std::string name;           ///< Such as "/job:worker/replica:0/task:0".
    std::string address;        ///< Such as "grpc://10.0.0.2:8470".
    std::vector<Device> cores;  ///< The devices that it offers.
  };

  std::vector<Task> workers;
};

/// Finds the devices to train on.
class ClusterResolver {
 public:
  /// "cpu", "xla-cpu", "gpu" or "tpu", which never fall back to another; "grpc://HOST:PORT", where
  /// `kerata serve` runs, or several with commas between; "local", which is this machine's TPU, else its GPUs, else
  /// its CPU; or "auto", which is `detect()`.
  explicit ClusterResolver(std::string_view type);
  /// Takes the workers that KERATA_CLUSTER, TPU_NAME or COLAB_TPU_ADDR names, else "local", and logs which.
  static ClusterResolver detect() { return ClusterResolver("auto"); }

  /// What was found, such as "tpu", or the first worker's address.
  const std::string& type() const { return type_; }
  const ClusterSpec& cluster_spec() const { return spec_; }

 private:
  std::string type_;
  ClusterSpec spec_;
};

/// One tensor for each of this process's replicas.
struct PerReplica {
  Tensors values;
  std::int64_t batch_rows = 0;  ///< If they are shares of a batch, how many real rows that has.
};

/// One replica's share of a batch each.
struct DistributedBatch {
  std::vector<PerReplica> x, y;
  PerReplica sample_weight;  ///< Ones, if the data has no weights.
  PerReplica valid;          ///< Bool. False for the copies of a real row that fill a short share.
};

enum class ReduceOp { Sum, Mean };

/// Data-parallel training: every replica takes a share of each batch.
class Strategy {
 public:
  /// Uses `replicas` of the resolver's devices, or with 0 all of them. Of several workers it uses the first.
  explicit Strategy(const ClusterResolver& resolver, int replicas = 0);
  explicit Strategy(Placement placement) : placement_(std::move(placement)) {}
  /// One replica on the CPU of each process that `mpirun` or `srun` has started, which must all make the same calls.
  /// It starts MPI, unless the program has, and turns off the logger of every rank but 0.
  static Strategy mpi();
  /// The "tpu" or "gpu" devices of every host that runs this program, or `replicas` of them in all. It comes before any
  /// other use of those devices, and waits for the other hosts. Without others, it takes this one's devices.
  static Strategy hosts(std::string_view type = "auto", int replicas = 0);

  /// The same replicas, each of which keeps only a part of the optimizer's state, or of the weights too.
  Strategy sharded(Sharding sharding) const { return Strategy(placement_.sharded(sharding)); }

  /// A model made while the scope lives is on all the replicas.
  DeviceScope scope() const { return DeviceScope(placement_); }
  /// Those of all processes.
  int num_replicas() const { return placement_.replicas(); }
  const Placement& placement() const { return placement_; }

  /// Runs `step` on every replica. An argument is a `PerReplica`, or a tensor that they all get. The result is a
  /// `PerReplica`, or a vector of them if `step` returns `Tensors`.
  template <class Result, class... Parameters, class... Arguments>
  auto run(const Function<Result, Parameters...>& step, const Arguments&... arguments) const {
    static_assert(sizeof...(Parameters) == sizeof...(Arguments));
    std::vector<PerReplica> results = run_flat(step.flat(), {spread(arguments)...});
    if constexpr (std::is_same_v<Result, Tensors>) return results;
    if constexpr (std::is_same_v<Result, Tensor>) return PerReplica(results.front());
  }

  /// Combines the replicas' values, element by element.
  Tensor reduce(ReduceOp op, const PerReplica& value) const;
  /// Joins the replicas' values along an axis.
  Tensor gather(const PerReplica& value, int axis = 0) const;

  class Batches;
  /// Pass number `pass` over a batched dataset, with each batch split among the replicas and padded to one size.
  Batches distribute(const Dataset& dataset, std::int64_t pass = 0) const;

 private:
  PerReplica spread(const Tensor& value) const { return {Tensors(placement_.local_replicas(), value)}; }
  static PerReplica spread(const PerReplica& value) { return value; }
  std::vector<PerReplica> run_flat(const FlatFunction& step, const std::vector<PerReplica>& arguments) const;

  Placement placement_;
};

/// A range of `DistributedBatch` that can be walked once.
class Strategy::Batches {
 public:
  struct Cursor {
    const DistributedBatch& operator*() const { return *batches->current_; }
    void operator++() const { batches->advance(); }
    bool operator==(std::default_sentinel_t) const { return !batches->current_; }
    Batches* batches;
  };

  Batches(const Dataset& dataset, std::int64_t pass, Placement placement);
  Batches(Batches&&) = default;
  Batches& operator=(Batches&&) = default;
  ~Batches() = default;

  Cursor begin() { return {this}; }
  static std::default_sentinel_t end() { return {}; }

 private:
  void advance();

  Placement placement_;
  std::int64_t share_size_;
  std::shared_ptr<data::ShareReader> source_;
  std::optional<DistributedBatch> current_;
};

}  // namespace kerata
