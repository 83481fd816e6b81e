#include "backends/cpu/products/epilogue.h"

namespace kerata::backends::cpu {

Epilogue::Epilogue(StepBuilder& step, const Group& group)
    : expression_(step, group),
      size_(group.anchor->shape().elements()),
      staging_(step.reserve_scratch((kStagedFloats + simd::kGranule) * 4)) {}

void Epilogue::run_on_sum(const Frame& frame, const float* partials, std::int64_t parts) const {
  expression_.for_each_range(frame, size_, parts, kStagedFloats,
                             [&](Evaluator& evaluator, std::int64_t begin, std::int64_t end, std::byte* scratch) {
                               float* staged = staging(scratch);
                               for (std::int64_t at = begin; at < end; at += kStagedFloats) {
                                 const std::int64_t count = std::min(kStagedFloats, end - at);
                                 std::copy_n(partials + at, count, staged);
                                 for (std::int64_t part = 1; part < parts; ++part)
                                   sum_.columns(partials + part * size_ + at, 1, count, staged);
                                 evaluator.run(at, count, staged);
                               }
                             });
}

}  // namespace kerata::backends::cpu
