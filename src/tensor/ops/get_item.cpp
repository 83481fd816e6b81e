#include <algorithm>
#include <numeric>

#include "core/format.h"
#include "graph/ops.h"
#include "kerata/ops.h"
#include "tensor/index_checks.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"
#include "tensor/ops/gathers.h"
#include "tensor/ops/layout.h"
#include "tensor/tensor_data.h"
#include "tensor/trace.h"

namespace kerata {
namespace {

Config python_object(const char* class_name, Config::Object fields) {
  return Config::Object{{"class_name", class_name}, {"config", std::move(fields)}};
}

bool is_python_object(const Config& config, const char* class_name) {
  const Config* found = config.is_object() ? config.find("class_name") : nullptr;
  return found != nullptr && *found == Config(class_name);
}

}  // namespace

Config encode(tensor::Values& /*values*/, const NewAxis& /*item*/) { return {}; }
Config encode(tensor::Values& /*values*/, const Ellipsis& /*item*/) { return python_object("__ellipsis__", {}); }

Config encode(tensor::Values& values, const Slice& range) {
  const Config step = range.step == 1 ? Config() : Config(range.step);
  return python_object("__slice__",
                       {{"start", encode(values, range.start)}, {"stop", encode(values, range.stop)}, {"step", step}});
}

void decode(const tensor::Values& /*values*/, const Config& config, NewAxis& /*item*/) {
  if (!config.is_null()) reject("expected None, found {}", config.dump());
}

void decode(const tensor::Values& /*values*/, const Config& config, Ellipsis& /*item*/) {
  if (!is_python_object(config, "__ellipsis__")) reject("expected an ellipsis, found {}", config.dump());
}

void decode(const tensor::Values& values, const Config& config, Slice& range) {
  if (!is_python_object(config, "__slice__")) reject("expected a slice, found {}", config.dump());
  const Config& fields = config.at("config");
  decode(values, fields.at("start"), range.start);
  decode(values, fields.at("stop"), range.stop);
  if (!fields.at("step").is_null()) decode(values, fields.at("step"), range.step);
}

// Only a tuple is several items: an array is one, and so is None.
void decode(const tensor::Values& values, const Config& config, std::vector<Subscript>& key) {
  key.clear();
  for (const Config& item : config.is_list() ? config.as_list() : Config::List(1, config)) {
    decode(values, item, key.emplace_back());
  }
}

namespace {

// A slice that runs backwards is one that runs forwards over the reversed elements.
Tensor sliced_along(const Tensor& x, int axis, const Slice& range) {
  if (range.step == 0) reject("a slice's step cannot be 0");
  const std::int64_t size = x.shape()[axis];
  const auto bound = [&](std::optional<std::int64_t> given, std::int64_t fallback) {
    if (!given) return fallback;
    const std::int64_t place = std::clamp<std::int64_t>(*given < 0 ? *given + size : *given, -1, size);
    return std::clamp<std::int64_t>(range.step > 0 ? place : size - 1 - place, 0, size);
  };
  graph::SliceSpec spec{graph::Sizes(x.rank(), 0), x.shape().sizes(), graph::Sizes(x.rank(), 1)};
  spec.start[axis] = bound(range.start, 0);
  spec.limit[axis] = std::max(spec.start[axis], bound(range.stop, size));
  spec.stride[axis] = std::abs(std::clamp(range.step, -size - 1, size + 1));
  return tensor::build(
      [&] { return graph::slice(range.step > 0 ? tensor::node(x) : graph::reverse(tensor::node(x), {axis}), spec); });
}

int axes_indexed_by(const Subscript& item) {
  if (const Tensor* index = std::get_if<Tensor>(&item)) return index->dtype() == DType::Bool ? index->rank() : 1;
  return std::holds_alternative<NewAxis>(item) || std::holds_alternative<Ellipsis>(item) ? 0 : 1;
}

// Applies the items of a key from left to right, and then all tensors among them at once.
class Subscripting {
 public:
  Subscripting(Tensor x, int left_over) : x_(std::move(x)), left_over_(left_over) {}

  void operator()(const Slice& range) { x_ = sliced_along(x_, axis_++, range); }
  void operator()(NewAxis /*item*/) { x_ = expand_dims(x_, axis_++); }
  void operator()(Ellipsis /*item*/) { axis_ += left_over_; }

  void operator()(std::int64_t index) {
    const std::int64_t size = x_.shape()[axis_];
    if (index < -size || index >= size) reject("the index {} is out of range for an axis of size {}", index, size);
    const std::int64_t place = (index + size) % size;
    x_ = squeeze(sliced_along(x_, axis_, {place, place + 1}), axis_);
  }

  void operator()(const Tensor& index) {
    if (is_float(index.dtype())) reject("an index must hold integers or bools, found {}", index.dtype());
    if (index.dtype() != DType::Bool) return defer(index);
    if (index.rank() == 0) x_ = expand_dims(x_, axis_);
    const Tensor mask = index.rank() == 0 ? ravel(index) : index;
    const Shape masked = x_.shape().slice(axis_, axis_ + mask.rank());
    if (mask.shape() != masked) reject("expected a mask of shape {}, found {}", masked, mask.shape());
    for (const Tensor& indices : nonzero(mask)) defer(indices);
  }

  // The axes of the tensors' common shape take the place of the axes that they index, or else come first.
  Tensor result(bool in_place) const {
    if (indices_.empty()) return x_;
    const int first = in_place ? axes_[0] : 0, count = static_cast<int>(axes_.size());
    Axes side_by_side(count);
    std::iota(side_by_side.begin(), side_by_side.end(), first);
    const Tensor moved = moveaxis(x_, axes_, side_by_side);
    const Shape sizes = tensor::sizes_of(x_.shape(), axes_);
    const Tensor merged = reshape(moved, tensor::spliced(moved.shape(), first, first + count, {sizes.elements()}));
    return tensor::take_clamped(merged, tensor::checked_position(indices_, sizes), first);
  }

 private:
  void defer(const Tensor& indices) {
    axes_.push_back(axis_++);
    indices_.push_back(indices);
  }

  Tensor x_;
  int left_over_;
  int axis_ = 0;
  Axes axes_;
  Tensors indices_;
};

}  // namespace

Tensor get_item(const Tensor& x, const std::vector<Subscript>& key) {
  KERATA_OPERATION("numpy.GetItem", get_item, x, key);
  int indexed = 0, ellipses = 0, runs = 0;  // NumPy counts a number as a tensor in a run of those.
  bool is_in_run = false;
  for (const Subscript& item : key) {
    const bool picks = std::holds_alternative<Tensor>(item) || std::holds_alternative<std::int64_t>(item);
    runs += picks && !is_in_run ? 1 : 0;
    is_in_run = picks;
    indexed += axes_indexed_by(item);
    ellipses += std::holds_alternative<Ellipsis>(item) ? 1 : 0;
  }
  if (ellipses > 1) reject("a subscript can have one ellipsis, found {}", ellipses);
  if (indexed > x.rank()) reject("cannot index {} axes of a tensor of shape {}", indexed, x.shape());
  Subscripting subscripting(x, x.rank() - indexed);
  for (const Subscript& item : key) std::visit(subscripting, item);
  return subscripting.result(runs == 1);
}

namespace from_python {
namespace {

// An item of a key from Python, where a slice may be `start : start + length` with a start that is computed.
struct MovingItem {
  std::int64_t length = 0;
  Tensor start{};
  Subscript fixed = Slice{};  // What is left to do.
};

// The `length` of `stop = start + length`, if that is a constant.
std::optional<Array> constant_addend(const Tensor& stop, const Tensor& start) {
  if (tensor::Trace::current() == nullptr) return {};
  const graph::Value sum = tensor::node(stop), first = tensor::node(start);
  if (sum->op != graph::Op::Add || !is_integer(sum->dtype()) || stop.rank() != 0) return {};
  if (sum->operands[0] != first && sum->operands[1] != first) return {};
  return tensor::constant_value(tensor::from_node(sum->operands[sum->operands[0] == first ? 1 : 0]));
}

Config encode(tensor::Values& values, const MovingItem& item) { return encode(values, item.fixed); }

void decode(const tensor::Values& values, const Config& config, MovingItem& item) {
  if (is_python_object(config, "__slice__")) {
    const Config &fields = config.at("config"), &start = fields.at("start"), &stop = fields.at("stop");
    if (tensor::is_tensor(start) && tensor::is_tensor(stop) && fields.at("step").is_null()) {
      const auto first = tensor::decoded<Tensor>(values, start);
      if (const std::optional<Array> length = constant_addend(tensor::decoded<Tensor>(values, stop), first)) {
        item = {.length = static_cast<std::int64_t>(length->item()), .start = first};
        return;
      }
    }
  }
  decode(values, config, item.fixed);
}

// The table of ops comes to this overload when a bound has no value. Keras's RandomCrop slices in this way.
Tensor get_item(const Tensor& x, const std::vector<MovingItem>& key) {
  KERATA_OPERATION("numpy.GetItem", get_item, x, key);
  std::vector<Subscript> fixed(key.size());
  std::ranges::transform(key, fixed.begin(), &MovingItem::fixed);
  int left_over = x.rank(), axis = 0;
  for (const Subscript& item : fixed) left_over -= axes_indexed_by(item);
  Tensor windows = x;
  for (const MovingItem& item : key) {
    if (item.start.defined()) {
      const tensor::IndexRule fits{.count = x.shape()[axis] - item.length + 1, .noun = "start"};
      windows = dynamic_slice(windows, axis, tensor::checked_indices(item.start, fits), item.length);
    }
    axis += std::holds_alternative<Ellipsis>(item.fixed) ? left_over : axes_indexed_by(item.fixed);
  }
  return kerata::get_item(windows, fixed);
}

}  // namespace
}  // namespace from_python

Tensor slice(const Tensor& x, int axis, std::int64_t start, std::int64_t stop, std::int64_t step) {
  std::vector<Subscript> key(x.shape().resolve(axis), Slice{});
  key.emplace_back(Slice{start, stop, step});
  return get_item(x, key);
}

}  // namespace kerata
