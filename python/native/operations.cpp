#include "core/format.h"
#include "tensor/operation.h"
#include "tensor/trace.h"
#include "values.h"

namespace kerata::python {
namespace {

// An op of the library's table, with a Python function's parameters.
class BoundOperation {
 public:
  // `defaults` are those of the last parameters. `locate` gives the user's line that is being run.
  BoundOperation(std::string name, std::vector<std::string> parameters, nb::tuple defaults, bool gives_tuple,
                 nb::callable simplify, nb::callable locate)
      : name_(std::move(name)),
        overloads_(tensor::find_operation(name_)),
        parameters_(std::move(parameters)),
        defaults_(std::move(defaults)),
        gives_tuple_(gives_tuple),
        simplify_(std::move(simplify)),
        locate_(std::move(locate)) {
    if (overloads_.empty()) reject("Kerata has no op named {}", name_);
  }

  nb::object operator()(const nb::args& positional, const nb::kwargs& named) const {
    const tensor::Values arguments = bind(positional, named);
    tensor::Trace* trace = tensor::Trace::current();
    const std::size_t earlier_checks = trace != nullptr ? trace->index_checks.rules.size() : 0;
    const tensor::Values results = with_context(name_, [&] { return tensor::call_operation(overloads_, arguments); });
    if (trace != nullptr) name_the_line(std::span(trace->index_checks.rules).subspan(earlier_checks));
    nb::object result = from_config(results, results.config);
    return gives_tuple_ && results.config.is_list() ? nb::tuple(result) : result;
  }

 private:
  tensor::Values bind(const nb::args& positional, const nb::kwargs& named) const {
    const std::size_t count = parameters_.size(), required = count - defaults_.size();
    if (positional.size() > count) refuse(fmt::format("takes {} arguments, but got {}", count, positional.size()));
    std::vector<nb::handle> given(count);
    for (std::size_t i = 0; i < positional.size(); ++i) given[i] = positional[i];
    for (const auto [key, value] : named) {
      const std::string_view name = nb::borrow<nb::str>(key).c_str();
      const std::size_t place = std::ranges::find(parameters_, name) - parameters_.begin();
      if (place == count) refuse(fmt::format("got an unexpected keyword argument '{}'", name));
      if (given[place].is_valid()) refuse(fmt::format("got multiple values for argument '{}'", name));
      given[place] = value;
    }
    tensor::Values values;
    Config::Object members;
    members.reserve(count);
    for (std::size_t i = 0; i < count; ++i) {
      if (!given[i].is_valid() && i < required) refuse(fmt::format("is missing the argument '{}'", parameters_[i]));
      if (!given[i].is_valid()) given[i] = defaults_[i - required];
      members.emplace_back(parameters_[i], to_config(values, given[i], simplify_));
    }
    values.config = std::move(members);
    return values;
  }

  [[noreturn]] void refuse(const std::string& problem) const {
    throw nb::type_error(fmt::format("{}() {}", name_, problem).c_str());
  }

  // A bad index shows only when the step runs, long after the line that asked for it.
  void name_the_line(std::span<tensor::IndexRule> rules) const {
    if (rules.empty()) return;
    const std::string place = fmt::format("{}: {}: ", nb::cast<std::string>(locate_()), name_);
    for (tensor::IndexRule& rule : rules) rule.place.insert(0, place);
  }

  std::string name_;
  const tensor::Overloads& overloads_;
  std::vector<std::string> parameters_;
  nb::tuple defaults_;
  bool gives_tuple_;
  nb::callable simplify_, locate_;
};

}  // namespace

void bind_operations(nb::module_& module) {
  nb::class_<BoundOperation>(module, "Operation", nb::dynamic_attr())
      .def(nb::init<std::string, std::vector<std::string>, nb::tuple, bool, nb::callable, nb::callable>())
      .def("__call__", &BoundOperation::operator())
      .def("__reduce__", [](nb::handle self) { return nb::object(self.attr("__qualname__")); });
}

}  // namespace kerata::python
