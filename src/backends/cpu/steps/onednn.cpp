// Products and convolutions in bfloat16 on AMX, for which we have no kernels of our own.

#include <oneapi/dnnl/dnnl.hpp>
#include <oneapi/dnnl/dnnl_threadpool.hpp>

#include "backends/cpu/steps/steps.h"
#include "core/format.h"

namespace kerata::backends::cpu {

using graph::Op;

namespace {

using Descriptor = dnnl::memory::desc;
using Tag = dnnl::memory::format_tag;
constexpr auto kFloat = dnnl::memory::data_type::f32;

const dnnl::engine& cpu_engine() {
  static const auto* engine = new dnnl::engine(dnnl::engine::kind::cpu, 0);  // Executables may outlive main().
  return *engine;
}

// Lends our threads to oneDNN.
class LentPool final : public dnnl::threadpool_interop::threadpool_iface {
 public:
  explicit LentPool(int threads) : threads_(threads) {}
  void lend(ThreadPool* pool) { pool_ = pool; }

  int get_num_threads() const override { return threads_; }
  bool get_in_parallel() const override { return in_task_; }
  std::uint64_t get_flags() const override { return 0; }
  void wait() override {}
  void parallel_for(int tasks, const std::function<void(int, int)>& work) override {
    pool_->run(tasks, [&](std::int64_t task, int) {
      const bool was_in_task = std::exchange(in_task_, true);
      work(static_cast<int>(task), tasks);
      in_task_ = was_in_task;
    });
  }

 private:
  static inline thread_local bool in_task_ = false;
  int threads_;
  ThreadPool* pool_ = nullptr;
};

// Primitives that run one after the other, on memory that the program plans.
class PrimitiveCalls {
 public:
  struct Argument {
    int role;
    Descriptor descriptor;
    Place place;
  };

  explicit PrimitiveCalls(StepBuilder& step)
      : pool_(step.lowering().threads()), stream_(dnnl::threadpool_interop::make_stream(cpu_engine(), &pool_)) {
    dnnl_threadpool_interop_set_max_concurrency(step.lowering().threads());
    attributes_.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    attributes_.set_fpmath_mode(dnnl::fpmath_mode::bf16);
  }

  const dnnl::primitive_attr& attributes() const { return attributes_; }

  void add(StepBuilder& step, const dnnl::primitive_desc_base& description, std::vector<Argument> arguments) {
    const Descriptor scratchpad = description.scratchpad_desc();
    if (const auto bytes = static_cast<std::int64_t>(scratchpad.get_size())) {
      arguments.push_back({DNNL_ARG_SCRATCHPAD, scratchpad, step.write_bytes(bytes)});
    }
    Call& call = calls_.emplace_back(Call{dnnl::primitive(description.get())});
    for (const Argument& argument : arguments) {
      const dnnl::memory memory(argument.descriptor, cpu_engine(), DNNL_MEMORY_NONE);
      call.memories.emplace_back(memory, argument.place);
      call.arguments.push_back({argument.role, memory.get()});
    }
  }

  void add_reorder(StepBuilder& step, const Descriptor& from, Place source, const Descriptor& to, Place target) {
    add(step, dnnl::reorder::primitive_desc(cpu_engine(), from, cpu_engine(), to, attributes_),
        {{DNNL_ARG_FROM, from, source}, {DNNL_ARG_TO, to, target}});
  }

  void run(const Frame& frame) {
    pool_.lend(frame.workers.pool);
    for (const Call& call : calls_) {
      for (const auto& [memory, place] : call.memories) memory.set_data_handle(frame.at(place));
      const dnnl_status_t status = dnnl_primitive_execute(
          call.primitive.get(), stream_.get(), static_cast<int>(call.arguments.size()), call.arguments.data());
      if (status != dnnl_success) throw Error(fmt::format("oneDNN failed with status {}", static_cast<int>(status)));
    }
  }

 private:
  struct Call {
    dnnl::primitive primitive;
    std::vector<std::pair<dnnl::memory, Place>> memories;
    std::vector<dnnl_exec_arg_t> arguments;
  };

  LentPool pool_;
  dnnl::stream stream_;
  dnnl::primitive_attr attributes_;
  std::vector<Call> calls_;
};

Descriptor matrices(const Shape& shape, bool transposed) {
  const std::int64_t batch = shape.rank() == 3 ? shape[0] : 1;
  return transposed ? Descriptor({batch, shape[-1], shape[-2]}, kFloat, Tag::acb)
                    : Descriptor({batch, shape[-2], shape[-1]}, kFloat, Tag::abc);
}

void add_dot(StepBuilder& step, PrimitiveCalls& calls, const graph::Node& node, const std::array<Place, 3>& places) {
  const auto& spec = node.get<graph::DotSpec>();
  const Descriptor lhs = matrices(node.operands[0]->shape(), spec.transpose_lhs);
  const Descriptor rhs = matrices(node.operands[1]->shape(), spec.transpose_rhs), out = matrices(node.shape(), false);
  calls.add(step, dnnl::matmul::primitive_desc(cpu_engine(), lhs, rhs, out, calls.attributes()),
            {{DNNL_ARG_SRC, lhs, places[0]}, {DNNL_ARG_WEIGHTS, rhs, places[1]}, {DNNL_ARG_DST, out, places[2]}});
  step.count_flops(2.0 * static_cast<double>(node.shape().elements() * lhs.get_dims()[2]));
}

Descriptor images(const Shape& shape) {
  const Shape sizes = Shape{shape[0], shape[-1]} + shape.slice(1, shape.rank() - 1);
  return {sizes.sizes(), kFloat, shape.rank() == 4 ? Tag::nhwc : Tag::ndhwc};
}

Descriptor filters(const Shape& kernel, std::int64_t groups) {
  const bool flat = kernel.rank() == 4;
  const Shape of_group = Shape{kernel[-1] / groups, kernel[-2]} + kernel.slice(0, kernel.rank() - 2);
  if (groups == 1) return {of_group.sizes(), kFloat, flat ? Tag::hwio : Tag::dhwio};
  return {(Shape{groups} + of_group).sizes(), kFloat, flat ? Tag::hwigo : Tag::dhwigo};
}

// `places` are those of the two operands and the result.
void add_convolution(StepBuilder& step, PrimitiveCalls& calls, const graph::Node& node,
                     const std::array<Place, 3>& places) {
  const auto& spec = node.get<graph::ConvSpec>();
  const Shape &first = node.operands[0]->shape(), &second = node.operands[1]->shape();
  const Shape& kernel = node.op == Op::ConvKernelGrad ? node.shape() : second;
  const Shape& output = node.op == Op::Conv ? node.shape() : node.op == Op::ConvInputGrad ? first : second;
  const Descriptor x = images(node.op == Op::ConvInputGrad ? node.shape() : first), y = images(output);
  const Descriptor stored = filters(kernel, spec.groups), any(stored.get_dims(), kFloat, Tag::any);
  const dnnl::memory::dims &strides = spec.stride, &low = spec.pad_low, &high = spec.pad_high;
  dnnl::memory::dims gaps = spec.dilation;
  for (std::int64_t& gap : gaps) --gap;
  constexpr auto kDirect = dnnl::algorithm::convolution_direct;
  step.count_flops(2.0 * static_cast<double>(output.elements()) * static_cast<double>(kernel.with(-1, 1).elements()));

  const auto temporary = [&](const Descriptor& layout) {
    return step.write_bytes(static_cast<std::int64_t>(layout.get_size()));
  };
  const auto kernel_as = [&](const Descriptor& layout) {
    if (layout == stored) return places[1];
    const Place reordered = temporary(layout);
    calls.add_reorder(step, stored, places[1], layout, reordered);
    return reordered;
  };

  const dnnl::convolution_forward::primitive_desc forward(cpu_engine(), dnnl::prop_kind::forward_training, kDirect, x,
                                                          any, y, strides, gaps, low, high, calls.attributes());
  if (node.op == Op::Conv) {
    const Descriptor w = forward.weights_desc();
    calls.add(step, forward,
              {{DNNL_ARG_SRC, x, places[0]}, {DNNL_ARG_WEIGHTS, w, kernel_as(w)}, {DNNL_ARG_DST, y, places[2]}});
  } else if (node.op == Op::ConvInputGrad) {
    const dnnl::convolution_backward_data::primitive_desc backward(cpu_engine(), kDirect, x, any, y, strides, gaps, low,
                                                                   high, forward, calls.attributes());
    const Descriptor w = backward.weights_desc();
    calls.add(
        step, backward,
        {{DNNL_ARG_DIFF_DST, y, places[0]}, {DNNL_ARG_WEIGHTS, w, kernel_as(w)}, {DNNL_ARG_DIFF_SRC, x, places[2]}});
  } else {
    const dnnl::convolution_backward_weights::primitive_desc backward(cpu_engine(), kDirect, x, any, y, strides, gaps,
                                                                      low, high, forward, calls.attributes());
    const Descriptor w = backward.diff_weights_desc();
    const Place gradient = w == stored ? places[2] : temporary(w);
    calls.add(step, backward,
              {{DNNL_ARG_SRC, x, places[0]}, {DNNL_ARG_DIFF_DST, y, places[1]}, {DNNL_ARG_DIFF_WEIGHTS, w, gradient}});
    if (w != stored) calls.add_reorder(step, w, gradient, stored, places[2]);
  }
}

}  // namespace

bool has_matrix_unit() {
  constexpr auto kAmx = static_cast<unsigned>(dnnl::cpu_isa::avx512_core_amx);
  return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & kAmx) == kAmx;
}

void lower_with_onednn(Lowering& lowering, const graph::Value& node) {
  StepBuilder step(lowering, *node);
  const std::array places{step.read(node->operands[0]), step.read(node->operands[1]), step.write(node)};
  try {
    const auto calls = std::make_shared<PrimitiveCalls>(step);
    (node->op == Op::Dot ? add_dot : add_convolution)(step, *calls, *node, places);
    step.finish([calls](const Frame& frame) { calls->run(frame); });
  } catch (const dnnl::error& error) {
    reject("the CPU cannot compute the {} of {} and {}: {}", to_string(node->op), node->operands[0]->shape(),
           node->operands[1]->shape(), error.what());
  }
}

}  // namespace kerata::backends::cpu
