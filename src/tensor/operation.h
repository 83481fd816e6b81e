#pragma once

#include "tensor/python_values.h"

// The first statement of a public op: `KERATA_OPERATION("numpy.Cumsum", cumsum, x, axis, dtype);`. It names Keras's
// module and class (or the module alone, where Keras has no class), the function, and all of its parameters, which have
// Keras's names. When the library loads, that enters the op in the table behind `call_operation`. When an argument is a
// symbol, it records the call in a functional model and returns.
// The members of a struct for which there is a `list_options(option, options)` stand among the other arguments.
#define KERATA_OPERATION(keras_class, op, ...)                                                            \
  using ThisSignature = decltype(::kerata::tensor::signature_of<decltype(op(__VA_ARGS__))>(__VA_ARGS__)); \
  struct ThisOperation {                                                                                  \
    static const ::kerata::tensor::Operation& enter() {                                                   \
      return ThisSignature::enter({keras_class, #op, #__VA_ARGS__, __LINE__}, op);                        \
    }                                                                                                     \
  };                                                                                                      \
  if (ThisSignature::is_symbolic(__VA_ARGS__))                                                            \
  return ThisSignature::record(::kerata::tensor::entered<ThisOperation>, __VA_ARGS__)

namespace kerata::tensor {

class Binding;

struct Operation {
  // "numpy.Cumsum", or where Keras has no class, the module and the function: "numpy.zeros".
  std::string id;
  bool has_class;
  std::vector<std::string_view> cpp_parameters;
  std::vector<std::string_view> parameters{};  // Keras's, with the members of each options struct in its place.
  int line;
  void (*function)() = nullptr;
  Values (*invoke)(void (*function)(), Binding& binding) = nullptr;

  bool takes(std::string_view parameter) const;
};

// The overloads of one op, in the order of their definitions.
using Overloads = std::vector<const Operation*>;

// By Keras's name for the function, such as "cumsum" or "image.resize", or by an `id`. Empty if there is none.
const Overloads& find_operation(std::string_view name);
// Throws an InputError unless one overload has all of the arguments that this object names.
void expect_known_arguments(const Overloads& overloads, const Config& arguments);
// Calls the first overload that the object `arguments.config` fits. What that lacks is taken from the object
// `defaults`, or else is None. An options struct keeps its own defaults.
Values call_operation(const Overloads& overloads, const Values& arguments, const Config& defaults = {});

// What a symbolic tensor holds in place of values.
class Symbolic {
 public:
  virtual ~Symbolic() = default;
  // The symbols that stand for the results of a call.
  virtual Values record(const Operation& operation, const Values& arguments) const = 0;
};

// The rest serves the macro.

// Reads the arguments of one call of an overload.
class Binding {
 public:
  Binding(const Operation& operation, const Values& arguments, const Config& defaults)
      : operation_(operation), arguments_(arguments), defaults_(defaults) {}

  template <class T>
  T read(std::size_t place) const {
    T value = blank<T>();
    if constexpr (detail::Options<T>) {
      auto option = [&]<class Member>(std::string_view name, Member& member) {
        const Config* given = find(arguments_.config, name);
        if (given != nullptr && !(given->is_null() && std::is_arithmetic_v<Member>)) read(name, *given, member);
      };
      list_options(option, value);
    } else {
      const std::string_view name = operation_.cpp_parameters[place];
      read(name, given_or_default(name), value);
    }
    return value;
  }

  // Once all are read, an error is the op's own, and no reason to try another overload.
  bool fits = false;

 private:
  template <class T>
  void read(std::string_view name, const Config& config, T& value) const {
    try {
      decode(arguments_, config, value);
    } catch (const InputError& error) {
      refuse(name, error);
    }
  }

  static const Config* find(const Config& object, std::string_view name);
  const Config& given_or_default(std::string_view name) const;
  [[noreturn]] static void refuse(std::string_view name, const InputError& error);

  const Operation& operation_;
  const Values& arguments_;
  const Config& defaults_;
};

struct Declaration {
  std::string_view keras_class, function, parameters;
  int line;
};

Operation& enter_operation(const Declaration& declaration);
Values record_operation(const Operation& operation, const Values& arguments);

// Calls `visit` with the name and the value of an argument, or of each of its options.
template <class T>
void visit_argument(std::string_view name, const T& value, auto& visit) {
  if constexpr (detail::Options<T>) {
    list_options(visit, const_cast<T&>(value));
  } else {
    visit(name, value);
  }
}

struct ParameterLister {
  void operator()(std::string_view name, const auto& /*value*/) const { operation.parameters.push_back(name); }
  Operation& operation;
};

struct ArgumentWriter {
  void operator()(std::string_view name, const auto& value) { values.config.set(name, encode(values, value)); }
  Values values;
};

// Ops of one type share all of this code.
template <class Result, class... Parameters>
struct Signature {
  using Function = Result (*)(Parameters...);

  static const Operation& enter(const Declaration& declaration, Function function) {
    Operation& operation = enter_operation(declaration);
    operation.function = reinterpret_cast<void (*)()>(function);
    operation.invoke = [](void (*erased)(), Binding& binding) {
      return invoke(reinterpret_cast<Function>(erased), binding, std::index_sequence_for<Parameters...>());
    };
    ParameterLister lister{operation};
    auto name = operation.cpp_parameters.begin();
    (visit_argument(*name++, blank<std::decay_t<Parameters>>(), lister), ...);
    return operation;
  }

  // A size or a type is known of a symbol too.
  static bool is_symbolic(const std::decay_t<Parameters>&... arguments) {
    constexpr bool kGivesTensors =
        std::is_class_v<Result> && !std::is_same_v<Result, Shape> && !std::is_same_v<Result, Array>;
    return kGivesTensors && (holds_symbol(arguments) || ...);
  }

  [[gnu::cold]] static Result record(const Operation& operation, const std::decay_t<Parameters>&... arguments) {
    ArgumentWriter writer;
    auto name = operation.cpp_parameters.begin();
    (visit_argument(*name++, arguments, writer), ...);
    const Values results = record_operation(operation, writer.values);
    return decoded<Result>(results, results.config);
  }

 private:
  template <std::size_t... kPlaces>
  static Values invoke(Function function, Binding& binding, std::index_sequence<kPlaces...> /*places*/) {
    return [&](const std::decay_t<Parameters>&... arguments) {
      binding.fits = true;
      Values results;
      results.config = encode(results, function(arguments...));
      return results;
    }(binding.read<std::decay_t<Parameters>>(kPlaces)...);
  }
};

// A parameter that is constant is a reference, and any other a value.
template <class Result, class... Named>
Signature<Result, std::conditional_t<std::is_const_v<Named>, Named&, Named>...> signature_of(Named&...);

template <class Declared>
inline const Operation& entered = Declared::enter();

}  // namespace kerata::tensor
