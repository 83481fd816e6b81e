#include "backends/cpu/runtime/profile.h"

#include <deque>
#include <unordered_map>
#include <utility>

#include "core/stopwatch.h"
#include "kerata/profile.h"

namespace kerata {

struct KernelProfile::Recording {
  // A step's address may be reused after its program is gone, so the name must match too.
  KernelTime& kernel_of(const backends::cpu::Step& step) {
    KernelTime*& known = by_step[&step];
    if (known == nullptr || known->name != step.name) known = &kernels.emplace_back(KernelTime{step.name, depth});
    return *known;
  }

  void run(const backends::cpu::Step& step, const backends::cpu::Frame& frame) {
    KernelTime& kernel = kernel_of(step);
    ++depth;
    const Stopwatch stopwatch;
    step.run(frame);
    kernel.seconds += stopwatch.seconds();
    --depth;
    ++kernel.calls;
    kernel.flops += step.flops;
    kernel.bytes += step.bytes_accessed;
  }

  static inline thread_local Recording* newest = nullptr;

  Recording* older = nullptr;
  std::deque<KernelTime> kernels;
  std::unordered_map<const backends::cpu::Step*, KernelTime*> by_step;
  int depth = 0;
};

KernelProfile::KernelProfile() : recording_(std::make_unique<Recording>()) {
  recording_->older = std::exchange(Recording::newest, recording_.get());
}

KernelProfile::~KernelProfile() {
  Recording** link = &Recording::newest;
  while (*link != nullptr && *link != recording_.get()) link = &(*link)->older;
  if (*link != nullptr) *link = recording_->older;
}

std::vector<KernelTime> KernelProfile::kernels() const {
  return {recording_->kernels.begin(), recording_->kernels.end()};
}

void backends::cpu::run_steps(std::span<const Step> steps, const Frame& frame) {
  if (KernelProfile::Recording* recording = KernelProfile::Recording::newest) {
    for (const Step& step : steps) recording->run(step, frame);
  } else {
    for (const Step& step : steps) step.run(frame);
  }
}

}  // namespace kerata
