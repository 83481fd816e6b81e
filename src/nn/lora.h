#pragma once

#include <optional>

#include "kerata/layer.h"

namespace kerata {

// A layer's kernel, to which LoRA may add the product of two small matrices. The layer gives it out as `lora()`.
class Lora {
 public:
  Lora() = default;
  Lora(std::optional<std::int64_t> rank, std::optional<double> alpha) : rank_(rank), alpha_(alpha) {}

  // Lists lora_rank and lora_alpha, and refuses quantized weights.
  void describe(Fields& fields);
  void check() const;
  // Call it last in the layer's `build`, with the kernel that it has made.
  void build(LayerImpl& layer, const Weight& kernel);
  void enable(LayerImpl& layer, std::int64_t rank, const LoraOptions& options);

  // What the layer computes with, and what a file holds: the kernel, with the product if there is one.
  Tensor value() const;
  // The rows of `value()` at indices that are in range, without computing the others.
  Tensor rows(const Tensor& indices) const;

  bool is_enabled() const { return a_.defined(); }
  const Weight& kernel() const { return kernel_; }
  // The two matrices, or nothing. Files leave them out.
  Weights adapters() const { return is_enabled() ? Weights{a_, b_} : Weights{}; }
  // Zeroes the second alone. With both at zero, neither would get a gradient.
  void clear_product() const { b_.assign(zeros(b_.shape())); }

 private:
  void add_adapters(LayerImpl& layer, const LoraOptions& options);
  double scale() const;

  std::optional<std::int64_t> rank_;
  std::optional<double> alpha_;
  Weight kernel_, a_, b_;
};

}  // namespace kerata
