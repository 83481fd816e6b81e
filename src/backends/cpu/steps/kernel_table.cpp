#include "backends/cpu/steps/steps.h"
#include "core/format.h"

// Declares a kernel where it is listed, so that it needs no header.
#define KERATA_KERNEL(name)   \
  [] {                        \
    extern const Kernel name; \
    return &(name);           \
  }()

namespace kerata::backends::cpu {

using graph::Op;

// In the order of preference. It is not in an anonymous namespace, where the kernels would be looked for.
static std::vector<const Kernel*> kernels_of(Op op) {
  switch (op) {
    // These take no step: a reader finds their elements through a view.
    case Op::Parameter:
    case Op::Constant:
    case Op::Iota:
    case Op::ReplicaId:
    case Op::Broadcast:
    case Op::Reshape:
    case Op::Transpose:
    case Op::Reverse:
    case Op::Slice:
    case Op::StopGradient:
    case Op::Result: return {};

    case Op::Pad: return {KERATA_KERNEL(kPadKernel)};
    case Op::Concatenate: return {KERATA_KERNEL(kConcatenateKernel)};
    case Op::DynamicSlice: return {KERATA_KERNEL(kDynamicSliceKernel)};
    case Op::DynamicUpdateSlice: return {KERATA_KERNEL(kDynamicUpdateSliceKernel)};
    case Op::Gather: return {KERATA_KERNEL(kGatherKernel)};
    case Op::Scatter: return {KERATA_KERNEL(kSparseSumKernel), KERATA_KERNEL(kScatterKernel)};
    case Op::Sort: return {KERATA_KERNEL(kSortKernel)};
    case Op::Reduce: return {KERATA_KERNEL(kReduceKernel)};
    case Op::Cumulate: return {KERATA_KERNEL(kCumulateKernel)};
    case Op::AllReduce: return {KERATA_KERNEL(kLoneReplicaKernel)};
    case Op::ReduceScatter:
    case Op::AllGather: return {KERATA_KERNEL(kPartsKernel)};
    case Op::ReduceWindow:
    case Op::MaxPoolGrad: return {KERATA_KERNEL(kPoolingKernel)};
    case Op::Dot:
    case Op::Conv:
    case Op::ConvInputGrad:
    case Op::ConvKernelGrad: return {KERATA_KERNEL(kThinConvolutionKernel), KERATA_KERNEL(kProductKernel)};
    case Op::Scan: return {KERATA_KERNEL(kScanKernel)};
    case Op::While: return {KERATA_KERNEL(kWhileKernel)};
    case Op::Cond: return {KERATA_KERNEL(kCondKernel)};
    case Op::Call: return {KERATA_KERNEL(kCallKernel)};
    // One that none of these supports is inlined.
    case Op::Composite:
      return {KERATA_KERNEL(kFactorizationKernel),     KERATA_KERNEL(kAttentionKernel),
              KERATA_KERNEL(kDenseCrossentropyKernel), KERATA_KERNEL(kRecurrentKernel),
              KERATA_KERNEL(kColumnMomentsKernel),     KERATA_KERNEL(kRowNormalizationKernel)};

      // Their instructions are in simd/elementwise.cpp.
      KERATA_ELEMENTWISE_OPS(KERATA_CASE) return {KERATA_KERNEL(kElementwiseKernel)};
  }
  return {};
}

const Kernel* find_kernel(const graph::Node& node) {
  for (const Kernel* kernel : kernels_of(node.op)) {
    if (kernel->supports(node)) return kernel;
  }
  return nullptr;
}

const Kernel& kernel_for(const graph::Node& node) {
  if (const Kernel* kernel = find_kernel(node)) return *kernel;
  reject("the CPU has no kernel for this {}", to_string(node.op));
}

void lower_node(Lowering& lowering, const graph::Value& node) {
  const Kernel& kernel = kernel_for(*node);
  kernel.lower(lowering, {.kernel = &kernel, .anchor = node, .outputs = {node}});
}

}  // namespace kerata::backends::cpu

#undef KERATA_KERNEL
