#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace kerata {

/// One fused kernel of the CPU backend. The figures are totals over all its calls.
struct KernelTime {
  std::string name;  ///< Its main op, the shapes of that op's operands, and how many ops are fused with it.
  int depth = 0;     ///< How many loops it is in. A loop comes before its kernels, and its time includes theirs.
  std::int64_t calls = 0;
  double seconds = 0;
  double flops = 0;  ///< As if no zero were skipped.
  double bytes = 0;  ///< Each operand and result counts once a call, whether or not it was in a cache.
};

/// While it lives, it times each kernel that this thread runs on "/CPU:0". Where several live, the newest does.
/// Destroy it on the thread that made it.
class KernelProfile {
 public:
  KernelProfile();
  KernelProfile(const KernelProfile&) = delete;
  KernelProfile& operator=(const KernelProfile&) = delete;
  ~KernelProfile();

  /// In the order in which they first ran.
  std::vector<KernelTime> kernels() const;

  struct Recording;

 private:
  std::unique_ptr<Recording> recording_;
};

/// The most that the `num_threads()` threads of "/CPU:0" can do.
struct Ceilings {
  double flops_per_second = 0;  ///< In float32 multiply-adds on registers, each of which counts as two.
  double bytes_per_second = 0;  ///< To and from main memory.
};

/// Takes about half a second, and up to 512 MiB.
Ceilings measure_ceilings();

}  // namespace kerata
