// The ops that copy a block of one array into another.

#include <cstring>

#include "backends/cpu/steps/steps.h"

namespace kerata::backends::cpu {
namespace {

graph::Sizes byte_strides(const graph::Type& type) {
  graph::Sizes strides = View::row_major(0, type.shape.sizes()).strides;
  for (std::int64_t& stride : strides) stride *= static_cast<std::int64_t>(size_of(type.dtype));
  return strides;
}

class BlockCopy {
 public:
  BlockCopy(const graph::Type& block, const graph::Sizes& from_strides, const graph::Sizes& to_strides)
      : run_(static_cast<std::int64_t>(size_of(block.dtype))), bytes_(block.bytes()) {
    for (int axis = block.shape.rank(); axis-- > 0;) {
      if (axes_.empty() && from_strides[axis] == run_ && to_strides[axis] == run_) {
        run_ *= block.shape[axis];
      } else if (block.shape[axis] != 1) {
        axes_.insert(axes_.begin(), {block.shape[axis], from_strides[axis], to_strides[axis]});
      }
    }
  }

  void operator()(const Frame& frame, const std::byte* from, std::byte* to) const {
    if (bytes_ == 0) return;
    if (axes_.empty()) {
      return frame.for_each_range(divide_up(bytes_, kCacheLine), kCacheLine / 4, 1,
                                  [&](std::int64_t begin, std::int64_t end, std::byte*) {
                                    const std::int64_t first = begin * kCacheLine;
                                    std::memcpy(to + first, from + first, std::min(end * kCacheLine, bytes_) - first);
                                  });
    }
    const Axis& outer = axes_.front();
    frame.for_each_range(outer.size, bytes_ / outer.size / 4, 1, [&](std::int64_t begin, std::int64_t end, std::byte*) {
      for (std::int64_t i = begin; i < end; ++i) copy(1, from + i * outer.from_stride, to + i * outer.to_stride);
    });
  }

 private:
  struct Axis {
    std::int64_t size, from_stride, to_stride;
  };

  void copy(std::size_t depth, const std::byte* from, std::byte* to) const {
    if (depth == axes_.size()) {
      std::memcpy(to, from, run_);
      return;
    }
    const Axis& axis = axes_[depth];
    for (std::int64_t i = 0; i < axis.size; ++i) copy(depth + 1, from + i * axis.from_stride, to + i * axis.to_stride);
  }

  std::vector<Axis> axes_;  // Outside the contiguous run.
  std::int64_t run_, bytes_;
};

// Finds where a block starts in an array, from start indices that are known only at run time.
class DynamicStart {
 public:
  DynamicStart(StepBuilder& step, const graph::Node& node, const Shape& block)
      : strides_(byte_strides(node.operands[0]->type)) {
    const std::size_t first = node.operands.size() - block.rank();
    for (int axis = 0; axis < block.rank(); ++axis) {
      starts_.push_back(step.read(node.operands[first + axis]));
      highest_.push_back(node.operands[0]->shape()[axis] - block[axis]);
    }
  }

  std::int64_t offset(const Frame& frame) const {
    std::int64_t bytes = 0;
    for (std::size_t axis = 0; axis < starts_.size(); ++axis) {
      bytes += std::clamp<std::int64_t>(*frame.at<std::int32_t>(starts_[axis]), 0, highest_[axis]) * strides_[axis];
    }
    return bytes;
  }

 private:
  std::vector<Place> starts_;
  graph::Sizes strides_, highest_;
};

void lower_pad(Lowering& lowering, const Group& group) {
  const graph::Value& node = group.anchor;
  const graph::Value& operand = node->operands[0];
  const auto& spec = node->get<graph::PadSpec>();
  graph::Sizes strides = byte_strides(node->type);
  std::int64_t offset = 0;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    offset += spec.low[axis] * strides[axis];
    strides[axis] *= spec.interior[axis] + 1;
  }
  StepBuilder step(lowering, *node);
  const Place from = step.read(operand), to = step.write(node);
  step.finish([=, bytes = node->type.bytes(),
               copy = BlockCopy(operand->type, byte_strides(operand->type), strides)](const Frame& frame) {
    frame.for_each_range(
        divide_up(bytes, kCacheLine), kCacheLine / 4, 1, [&](std::int64_t begin, std::int64_t end, std::byte*) {
          std::memset(frame.at(to) + begin * kCacheLine, 0, std::min(end * kCacheLine, bytes) - begin * kCacheLine);
        });
    copy(frame, frame.at(from), frame.at(to) + offset);
  });
}

void lower_concatenate(Lowering& lowering, const Group& group) {
  const graph::Value& node = group.anchor;
  struct Part {
    Place from;
    std::int64_t offset;
    BlockCopy copy;
  };
  StepBuilder step(lowering, *node);
  const int axis = node->get<int>();
  const graph::Sizes strides = byte_strides(node->type);
  std::vector<Part> parts;
  std::int64_t offset = 0, bytes = 0;
  for (const graph::Value& operand : node->operands) {
    if (!lowering.is_placed_in(node, operand)) {
      parts.push_back({step.read(operand), offset, BlockCopy(operand->type, byte_strides(operand->type), strides)});
      bytes += operand->type.bytes();
    }
    offset += operand->shape()[axis] * strides[axis];
  }
  if (parts.empty()) return;
  step.finish([parts = std::move(parts), to = step.write_part(node, bytes)](const Frame& frame) {
    for (const Part& part : parts) part.copy(frame, frame.at(part.from), frame.at(to) + part.offset);
  });
}

void lower_dynamic_slice(Lowering& lowering, const Group& group) {
  const graph::Value& node = group.anchor;
  StepBuilder step(lowering, *node);
  const DynamicStart start(step, *node, node->shape());
  const BlockCopy copy(node->type, byte_strides(node->operands[0]->type), byte_strides(node->type));
  const Place from = step.read(node->operands[0]), to = step.write(node);
  step.finish([=](const Frame& frame) { copy(frame, frame.at(from) + start.offset(frame), frame.at(to)); });
}

void lower_dynamic_update_slice(Lowering& lowering, const Group& group) {
  const graph::Value& node = group.anchor;
  StepBuilder step(lowering, *node);
  const graph::Type& block = node->operands[1]->type;
  const graph::Sizes strides = byte_strides(node->type);
  const DynamicStart start(step, *node, block.shape);
  const BlockCopy copy_all(node->type, strides, strides), copy_update(block, byte_strides(block), strides);
  const Place old = step.read_in_order(node->operands[0]), update = step.read(node->operands[1]), to = step.write(node);
  step.allow_overwrite(to, old);
  step.finish([=](const Frame& frame) {
    if (frame.at(old) != frame.at(to)) copy_all(frame, frame.at(old), frame.at(to));
    copy_update(frame, frame.at(update), frame.at(to) + start.offset(frame));
  });
}

}  // namespace

extern const Kernel kPadKernel{.lower = lower_pad};
extern const Kernel kConcatenateKernel{.lower = lower_concatenate};
extern const Kernel kDynamicSliceKernel{.lower = lower_dynamic_slice};
extern const Kernel kDynamicUpdateSliceKernel{.lower = lower_dynamic_update_slice};

}  // namespace kerata::backends::cpu
