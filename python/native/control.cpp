#include "kerata/ops/control.h"

#include "casters.h"
#include "kerata/function.h"
#include "kerata/ops/linalg.h"
#include "kerata/ops/vectorize.h"

// The ops that take functions, over flat lists of tensors.
namespace kerata::python {
namespace {

using TwoLists = std::pair<Tensors, Tensors>;
using Gradient = std::function<std::vector<std::optional<Tensor>>(const Tensors&)>;

TwoLists flat_scan(const std::function<TwoLists(const Tensors&, const Tensors&)>& body, const Tensors& initial,
                   const Tensors& inputs, bool reverse) {
  const auto step = [&](const Tensors& carries, const Tensors& rows) {
    auto [next, outputs] = body(carries, rows);
    return ScanResult{std::move(next), std::move(outputs)};
  };
  auto [carries, outputs] = scan(step, initial, inputs, reverse);
  return {std::move(carries), std::move(outputs)};
}

Tensors flat_while(const std::function<Tensor(const Tensors&)>& condition, const FlatFunction::Body& body,
                   const Tensors& initial, const std::optional<Tensor>& maximum_iterations) {
  return while_loop(condition, body, initial, maximum_iterations.value_or(Tensor()));
}

Tensors flat_cond(const Tensor& predicate, const std::function<Tensors()>& if_true,
                  const std::function<Tensors()>& if_false) {
  return cond(predicate, if_true, if_false);
}

Tensors with_own_gradient(const std::function<std::pair<Tensors, Gradient>(const Tensors&)>& f,
                          const Tensors& arguments) {
  return custom_gradient([&](const Tensors& inner) {
    auto [values, gradient] = f(inner);
    return WithGradient{std::move(values), [gradient](const Tensors& upstream) {
                          Tensors found;
                          for (const auto& each : gradient(upstream)) found.push_back(each.value_or(Tensor()));
                          return found;
                        }};
  })(arguments);
}

TwoLists flat_jvp(const FlatFunction::Body& f, const Tensors& primals, const Tensors& tangents) {
  auto [values, slopes] = jvp(f, primals, tangents);
  return {std::move(values), std::move(slopes)};
}

}  // namespace

void bind_control(nb::module_& module) {
  module.def("scan", flat_scan);
  module.def("while_loop", flat_while, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def("fori_loop", fori_loop);
  module.def("cond", flat_cond);
  module.def("switch", switch_case);
  module.def("associative_scan", associative_scan);
  module.def("custom_gradient", with_own_gradient);
  module.def("remat", [](const std::function<Tensors()>& f) { return remat([&](const Tensors&) { return f(); })({}); });
  module.def("jvp", flat_jvp);
  module.def("vectorize", [](const FlatFunction::Body& f, const std::string& signature, const Tensors& arguments) {
    return vectorize(f, signature)(arguments);
  });
}

}  // namespace kerata::python
