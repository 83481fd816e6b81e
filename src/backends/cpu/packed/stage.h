#pragma once

#include <memory>
#include <utility>
#include "backends/cpu/packed/layer.h"
#include "backends/cpu/packed/store.h"
#include "backends/cpu/runtime/step.h"
#include "backends/cpu/simd/packed_product.h"

namespace kerata::backends::cpu::packed {

struct Interval {
  std::int64_t size() const { return end - begin; }

  std::int64_t begin = 0, end = 0;
};

// Where each whole array starts, or would: a stage touches only the pixels that its units need.
struct Buffers {
  const float* source = nullptr;
  const float* residual = nullptr;
  float* out = nullptr;
  bool is_out_cached = false;
};

// What a stage is planned with.
struct Context {
  const float* packed(const Layer& layer, std::vector<std::int64_t> form, std::int64_t words,
                      const std::function<void(float*)>& pack) const {
    return store->find({layer.weights, layer.bias}, std::move(form), words, weight_bytes, pack);
  }

  Store* store = nullptr;
  std::int64_t weight_bytes = 0;  // Of all layers, which tells how far from the core they lie.
};

// One layer's kernel. Its result is cut into units, such as pixels, and across those into parts of the filters.
class Stage {
 public:
  virtual ~Stage() = default;

  virtual void run(const Buffers& buffers, Interval units, Interval parts, std::byte* scratch) const = 0;
  // The pixels of the source that these units read. Empty unless the units are the result's pixels, in order.
  virtual std::optional<Interval> reach(Interval) const { return std::nullopt; }

  const char* name = "";
  std::int64_t units = 0, parts = 1;
  std::int64_t units_together = 1;  // It is fastest on a multiple of this many.
  std::int64_t scratch_bytes = 0;
  // If set, the source must first be made bytes by this.
  std::optional<simd::Quantizer> quantizer;

 protected:
  // Returns where they start in the scratch.
  std::int64_t reserve(std::int64_t bytes) {
    return std::exchange(scratch_bytes, scratch_bytes + round_up(bytes, kCacheLine));
  }
};

// Any product whose channels all reach each filter.
std::unique_ptr<Stage> product_stage(const Layer& layer, const Context& context);
// Null unless Winograd's method can compute the layer, and is faster.
std::unique_ptr<Stage> winograd_stage(const Layer& layer, const Context& context);
std::unique_ptr<Stage> channel_stage(const Layer& layer, const Context& context);

// The whole rows of the source under some pixels of the result, for a window of `span` rows.
Interval rows_reached(Interval pixels, const Shape& source, const Shape& result, std::int64_t span, std::int64_t stride,
                      std::int64_t pad);

}  // namespace kerata::backends::cpu::packed
