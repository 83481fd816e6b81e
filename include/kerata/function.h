#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "kerata/device.h"
#include "kerata/precision.h"
#include "kerata/variable.h"

namespace kerata {

/// A function from a list of tensors to a list of tensors. It is traced and compiled once for each placement and each
/// set of argument types. Copies share what is compiled.
class FlatFunction {
 public:
  using Body = std::function<Tensors(const Tensors&)>;

  explicit FlatFunction(Body body, Precision precision = Precision::F32);

  /// Runs on the scope's device, or else where the first argument is. Inside a trace, it is inlined.
  Tensors operator()(const Tensors& arguments) const;
  /// A batch that the arguments hold padded shares of. For several that differ, `share` is 0 and `rows` counts their
  /// padding.
  struct SharedBatch {
    std::int64_t share = 0;                ///< The rows of each replica.
    std::int64_t rows = 0;                 ///< The real ones of all, which come first.
    std::vector<std::size_t> arguments{};  ///< The places of those arguments.
  };
  /// Runs on every replica. Arguments and results are by replica.
  std::vector<Tensors> run(const Placement& placement, const std::vector<Tensors>& arguments,
                           std::optional<SharedBatch> batch = {}) const;

 private:
  struct Cache;
  std::shared_ptr<Cache> cache_;
};

/// A compiled function of tensors that returns a `Tensor`, `Tensors` or nothing. `function` makes one.
template <class Result, class... Parameters>
class Function {
 public:
  Function(std::function<Result(Parameters...)> body, Precision precision)
      : flat_(flatten(std::move(body), std::index_sequence_for<Parameters...>{}), precision) {}

  Result operator()(const std::decay_t<Parameters>&... arguments) const {
    Tensors results = flat_({arguments...});
    if constexpr (std::is_same_v<Result, Tensors>) return results;
    if constexpr (std::is_same_v<Result, Tensor>) return results.front();
  }

  const FlatFunction& flat() const { return flat_; }

 private:
  template <std::size_t... Index>
  static FlatFunction::Body flatten(std::function<Result(Parameters...)> body, std::index_sequence<Index...>) {
    return [body = std::move(body)]([[maybe_unused]] const Tensors& arguments) {
      if constexpr (std::is_void_v<Result>) {
        body(arguments[Index]...);
        return Tensors{};
      } else {
        return Tensors{body(arguments[Index]...)};
      }
    };
  }

  FlatFunction flat_;
};

/// Compiles a lambda. It is called only to be traced, so whatever it reads besides its arguments and variables is
/// fixed at the first call.
template <class Body>
auto function(Body body, Precision precision = Precision::F32) {
  return Function(std::function(std::move(body)), precision);
}

/// While one lives, this thread's operations are computed again, and not traced: to make or to set a variable in the
/// middle of a function, once, when that is traced.
class PausedTrace {
 public:
  PausedTrace();
  PausedTrace(const PausedTrace&) = delete;
  PausedTrace& operator=(const PausedTrace&) = delete;
  ~PausedTrace();
};

struct ValueAndGrad {
  Tensor value;
  Tensors gradients;
};

/// The scalar `f(arguments)`, and its gradient with respect to each argument.
ValueAndGrad value_and_grad(const std::function<Tensor(const Tensors&)>& f, const Tensors& arguments);
/// The scalar `f()`, and its gradient with respect to each variable. Only what `f` computes is differentiated, so it
/// throws if `f` reads none of them.
ValueAndGrad value_and_grad(const std::function<Tensor()>& f, const Variables& variables);
template <class Weight>
  requires std::is_base_of_v<Variable, Weight>
ValueAndGrad value_and_grad(const std::function<Tensor()>& f, const std::vector<Weight>& weights) {
  return value_and_grad(f, Variables(weights.begin(), weights.end()));
}

/// Turns a function that gives a scalar into one that gives its gradient with respect to the first argument.
template <class Scalar>
auto grad(Scalar f) {
  return [f = std::move(f)](const Tensor& x, const auto&... rest) -> Tensor {
    return value_and_grad([&](const Tensors& first) { return f(first[0], rest...); }, Tensors{x}).gradients[0];
  };
}

/// What the function given to `custom_gradient` returns.
struct WithGradient {
  Tensors values;
  /// Gives the gradient of each argument from that of each value. One that is left undefined is zero. It is called
  /// after the function has returned, so it must capture tensors by value.
  std::function<Tensors(const Tensors& upstream)> gradient;
};

/// A function that gives the values of `f`, and is differentiated as `f` says. The variables and outer tensors that `f`
/// uses get their ordinary gradients.
FlatFunction::Body custom_gradient(std::function<WithGradient(const Tensors&)> f);

/// A function that equals `f`, but whose gradient computes the values inside it again, so that they need not be kept.
FlatFunction::Body remat(FlatFunction::Body f);
/// The same for a function of one tensor, such as a layer.
std::function<Tensor(const Tensor&)> remat(std::function<Tensor(const Tensor&)> f);

}  // namespace kerata
