#include <algorithm>
#include <memory>
#include <unordered_set>

#include "casters.h"
#include "kerata/ops.h"
#include "running.h"
#include "tensor/index_checks.h"
#include "tensor/ops/gathers.h"
#include "tensor/split_program.h"

namespace kerata::python {
namespace {

// How the arguments of a call hold its batches.
enum class Form {
  Single,    // They are one batch.
  Stacked,   // Each has a batch in each row.
  Gathered,  // They are whole tables, and last comes an order, with the numbers of a batch's rows in each row.
};

// For each table that the host has found to hold whole numbers from 0 up to some count, that count.
using IndexCounts = std::vector<std::optional<std::int64_t>>;

// What runs over the batch is what is as long as the first argument; a batch may also hold such things as a graph's
// edges.
std::vector<std::optional<int>> batch_axes_of(const Tensors& arguments, Form form) {
  std::vector<std::optional<int>> axes(arguments.size());
  if (form == Form::Gathered) {
    axes.back() = 1;
    return axes;
  }
  const int axis = form == Form::Single ? 0 : 1;
  std::optional<std::int64_t> rows;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].rank() <= axis) continue;
    if (!rows) rows = arguments[i].shape()[axis];
    if (rows == arguments[i].shape()[axis]) axes[i] = axis;
  }
  return axes;
}

// A function of one batch that finds its own batch among its arguments, so that one call runs many steps.
// It is traced when it is made, and compiled when it is first run.
class Step {
 public:
  Step(const std::function<Tensors(const Tensors&)>& body, const Tensors& like, Form form, const IndexCounts& counts,
       Placement placement)
      : placement_(std::move(placement)),
        batch_axes_(batch_axes_of(like, form)),
        capacity_(form == Form::Single ? 1 : like.back().shape()[0]),
        traced_(tensor::trace([&](const Tensors& arguments) { return body(read_batch(arguments, form, counts)); },
                              tensor::types_of(like))),
        variables_(traced_.assigned) {
    if (!traced_.index_rules.empty()) variables_.pop_back();
    std::erase_if(variables_, [this](const Variable& variable) { return &variable.state() == &cursor_.state(); });
    variables_.insert(variables_.end(), traced_.read.begin(), traced_.read.end());
  }

  Tensors run(const Tensors& arguments, std::int64_t steps) {
    Tensors outputs;
    run_released([&] {
      if (!program_) {
        program_ = std::make_unique<tensor::SplitProgram>(traced_, placement_, batch_axes_,
                                                          tensor::ProgramOptions{.repeatable = capacity_ > 1});
        traced_ = {};
      }
      if (capacity_ > 1) cursor_.assign(0);
      outputs = program_->run(program_->send(arguments), steps);
    });
    return outputs;
  }

  void wait() {
    run_released([this] {
      if (program_) program_->wait();
    });
  }

  std::uint64_t memory_bytes() const { return program_ ? program_->statistics().peak_memory_bytes : 0; }

  bool uses(const Variable& variable) const {
    return std::ranges::any_of(variables_, [&](const Variable& own) { return &own.state() == &variable.state(); });
  }

  Variables variables_besides(const Variables& known) const {
    std::unordered_set<const Variable::State*> states;
    for (const Variable& variable : known) states.insert(&variable.state());
    Variables others = variables_;
    std::erase_if(others, [&](const Variable& variable) { return states.contains(&variable.state()); });
    return others;
  }

 private:
  Tensors read_batch(Tensors arguments, Form form, const IndexCounts& counts) const {
    if (form == Form::Single) return arguments;
    const Tensor row = capacity_ > 1 ? cursor_.value() : zeros({}, DType::Int32);
    if (capacity_ > 1) cursor_.assign(row + 1);
    tensor::trust_indices(row, capacity_);
    const auto current = [&](const Tensor& stack) { return squeeze(dynamic_slice(stack, 0, row, 1), 0); };
    if (form == Form::Stacked) {
      std::ranges::transform(arguments, arguments.begin(), current);
      return arguments;
    }
    const Tensor rows = current(arguments.back());
    arguments.pop_back();
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      arguments[i] = tensor::take_clamped(arguments[i], rows);
      if (const std::optional<std::int64_t> count = counts.at(i)) tensor::trust_indices(arguments[i], *count);
    }
    return arguments;
  }

  Placement placement_;
  std::vector<std::optional<int>> batch_axes_;
  std::int64_t capacity_;
  Variable cursor_{Array::scalar(0, DType::Int32), "data/cursor"};
  tensor::TracedFunction traced_;
  Variables variables_;  // The caller's.
  std::unique_ptr<tensor::SplitProgram> program_;
};

}  // namespace

void bind_steps(nb::module_& module) {
  nb::enum_<Form>(module, "Form")
      .value("SINGLE", Form::Single)
      .value("STACKED", Form::Stacked)
      .value("GATHERED", Form::Gathered);
  nb::class_<Step>(module, "Step")
      .def(nb::init<const std::function<Tensors(const Tensors&)>&, const Tensors&, Form, const IndexCounts&,
                    Placement>())
      .def("run", &Step::run)
      .def("wait", &Step::wait)
      .def("memory_bytes", &Step::memory_bytes)
      .def("uses", &Step::uses)
      .def("variables_besides", &Step::variables_besides);
  module.def("is_host", [](const Placement& placement) { return placement == Placement(); });
  module.def("memory_bytes", [](const Placement& placement) { return placement.memory_bytes(); });
  module.def("held_value", [](const Variable& variable) {  // Where it is: nothing is fetched from a device.
    const auto lock = lock_variables();
    return variable.value();
  });
  module.def("place", &tensor::place, nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace kerata::python
