#include "values.h"

#include "core/format.h"

namespace kerata::python {
namespace {

class ConfigWriter {
 public:
  ConfigWriter(tensor::Values& values, nb::handle simplify) : values_(values), simplify_(simplify) {}

  Config operator()(nb::handle object, int depth) {
    constexpr int kDeepest = 100;
    if (depth++ > kDeepest) reject("an argument is nested more than {} deep", kDeepest);
    PyObject* raw = object.ptr();
    if (object.is_none()) return {};
    if (PyBool_Check(raw)) return raw == Py_True;
    if (PyLong_Check(raw)) return integer(object);
    if (PyFloat_CheckExact(raw)) return PyFloat_AsDouble(raw);
    if (PyUnicode_Check(raw)) return nb::cast<std::string>(object);
    if (PyList_Check(raw) || PyTuple_Check(raw)) {
      Config::List items;
      items.reserve(nb::len(object));
      for (const nb::handle item : object) items.push_back((*this)(item, depth));
      return items;
    }
    if (PyDict_Check(raw)) {
      Config members = Config::Object();
      for (const auto [key, item] : nb::borrow<nb::dict>(object))
        members.set(nb::str(key).c_str(), (*this)(item, depth));
      return members;
    }
    // NumPy's float64 is a Python float, but not a weak one.
    if (const Tensor x = PyFloat_Check(raw) ? Tensor() : unwrap(object); x.defined()) return tensor::encode(values_, x);
    return (*this)(simplify_(object), depth);
  }

 private:
  static std::int64_t integer(nb::handle object) {
    std::int64_t number = 0;
    if (!nb::try_cast(object, number)) reject("the integer {:.80} is too large", nb::str(object).c_str());
    return number;
  }

  tensor::Values& values_;
  nb::handle simplify_;
};

}  // namespace

Config to_config(tensor::Values& values, nb::handle object, nb::handle simplify) {
  return ConfigWriter(values, simplify)(object, 0);
}

nb::object from_config(const tensor::Values& values, const Config& config) {
  if (tensor::is_tensor(config)) return wrap(tensor::decoded<Tensor>(values, config));
  if (config.is_null()) return nb::none();
  if (config.is_bool()) return nb::cast(config.as_bool());
  if (config.is_integer()) return nb::cast(config.as_integer());
  if (config.is_number()) return nb::cast(config.as_number());
  if (config.is_string()) return nb::cast(config.as_string());
  nb::list items;
  for (const Config& item : config.as_list()) items.append(from_config(values, item));
  return items;
}

}  // namespace kerata::python
