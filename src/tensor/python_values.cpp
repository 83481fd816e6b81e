#include "tensor/python_values.h"

#include <algorithm>

#include "core/format.h"
#include "kerata/ops/shape.h"
#include "kerata/ops/windows.h"

namespace kerata::tensor {
namespace {

constexpr const char* kTensorKey = "__tensor__";

template <Element T>
T element_of(const Config& config) {
  const double number = config.is_bool() ? config.as_bool() : config.as_number();
  if constexpr (is_integer(dtype_of<T>)) {
    if (!(number >= std::numeric_limits<T>::min() && number <= std::numeric_limits<T>::max()))
      reject("{} does not fit in {}", config.dump(), dtype_of<T>);
  }
  return static_cast<T>(number);
}

template <Element T>
void collect_elements(const Config& lists, const Shape& shape, int axis, std::vector<T>& elements) {
  if (axis == shape.rank()) return elements.push_back(element_of<T>(lists));
  if (std::ssize(lists.as_list()) != shape[axis]) {
    reject("expected lists of one length, {}, found one of {}", shape[axis], lists.as_list().size());
  }
  for (const Config& item : lists.as_list()) collect_elements(item, shape, axis + 1, elements);
}

DType implied_dtype(const Config& lists) {
  if (!lists.is_list()) return lists.is_bool() ? DType::Bool : lists.is_integer() ? DType::Int32 : DType::Float32;
  DType widest = lists.as_list().empty() ? DType::Float32 : DType::Bool;
  for (const Config& item : lists.as_list()) {
    if (const DType dtype = implied_dtype(item); kind_of(dtype) > kind_of(widest)) widest = dtype;
  }
  return widest;
}

Config lists_from(const Array& array, int axis, std::int64_t& next) {
  if (axis == array.shape().rank()) {
    const double number = array.at(next++);
    if (is_float(array.dtype())) return number;
    return array.dtype() == DType::Bool ? Config(number != 0) : Config(static_cast<std::int64_t>(number));
  }
  Config::List items(array.shape()[axis]);
  for (Config& item : items) item = lists_from(array, axis + 1, next);
  return items;
}

bool holds_only_numbers(const Config& lists) {
  return lists.is_list() ? std::ranges::all_of(lists.as_list(), holds_only_numbers) : !lists.is_object();
}

}  // namespace

bool is_tensor(const Config& config) { return config.find(kTensorKey) != nullptr; }

const Config& without_array(const Config& config) {
  const Config* kind = config.find("class_name");
  return kind != nullptr && (*kind == "__numpy__" || *kind == "__tensor__") ? config.at("config").at("value") : config;
}

Array array_from_lists(const Config& lists, std::optional<DType> dtype) {
  std::vector<std::int64_t> sizes;
  for (const Config* level = &lists; level != nullptr && level->is_list();) {
    sizes.push_back(std::ssize(level->as_list()));
    level = sizes.back() > 0 ? level->as_list().data() : nullptr;
  }
  const Shape shape(std::move(sizes));
  return visit_dtype(dtype ? *dtype : implied_dtype(lists), [&]<class T>(T) {
    std::vector<T> elements;
    collect_elements(lists, shape, 0, elements);
    return Array(shape, elements);
  });
}

Config array_to_lists(const Array& array) {
  std::int64_t next = 0;
  return lists_from(array, 0, next);
}

Config encode(Values& values, const Tensor& x) {
  if (!x.defined()) return {};
  values.tensors.push_back(x);
  return Config().set(kTensorKey, values.tensors.size() - 1);
}

void decode(const Values& values, const Config& config, Tensor& x) {
  if (const Config* place = config.find(kTensorKey)) {
    x = values.tensors[detail::integer_within(*place, 0, std::ssize(values.tensors) - 1)];
  } else if (config.is_null()) {
    x = {};
  } else if (config.is_bool()) {
    x = config.as_bool();
  } else if (config.is_number()) {
    x = config.is_integer() ? Tensor(config.as_integer()) : Tensor(config.as_number());
  } else if (const Config& lists = without_array(config); &lists != &config) {
    x = array_from_lists(lists, decoded<DType>(values, config.at("config").at("dtype")));
  } else if (holds_only_numbers(config)) {
    x = array_from_lists(config);
  } else {
    if (!config.is_list()) reject("expected a tensor, found {:.80}", config.dump());
    x = stack(decoded<Tensors>(values, config));
  }
}

void decode(const Values& values, const Config& config, Array& array) {
  array = decoded<Tensor>(values, config).to_array();
}

Config encode(Values& /*values*/, const Shape& shape) { return Config::List(shape.begin(), shape.end()); }

void decode(const Values& values, const Config& config, Shape& shape) {
  std::vector<std::int64_t> sizes;
  for (const auto& size : decoded<std::vector<std::optional<std::int64_t>>>(values, config))
    sizes.push_back(size.value_or(kAnySize));
  shape = Shape(std::move(sizes));
}

Config encode(Values& /*values*/, const AxisList& axes) {
  if (axes.is_all()) return {};
  const Axes& given = axes.given();
  return given.size() == 1 ? Config(given[0]) : Config(Config::List(given.begin(), given.end()));
}

void decode(const Values& values, const Config& config, AxisList& axes) {
  axes = config.is_null() ? AxisList() : AxisList(decoded<Axes>(values, config));
}

Config encode(Values& /*values*/, const Size2D& size) { return Config::List{size.height, size.width}; }

void decode(const Values& values, const Config& config, Size2D& size) {
  const auto [height, width] = decoded<std::array<std::int64_t, 2>>(values, config);
  size = {height, width};
}

Config encode(Values& /*values*/, DType dtype) { return std::string(to_string(dtype)); }

void decode(const Values& /*values*/, const Config& config, DType& dtype) {
  std::string name = config.is_null() ? "float32" : config.as_string();
  if (name.ends_with("64")) name.replace(name.size() - 2, 2, "32");
  const auto* found = std::ranges::find(kAllDTypes, name, [](DType known) { return to_string(known); });
  if (found == kAllDTypes.end()) reject("the dtype {:.80} is not supported", config.dump());
  dtype = *found;
}

void decode(const Values& /*values*/, const Config& config, bool& truth) {
  const Config& given = without_array(config);
  truth = given.is_integer() ? detail::integer_within(given, 0, 1) == 1 : !given.is_null() && given.as_bool();
}

void decode(const Values& /*values*/, const Config& config, std::string& text) { text = config.as_string(); }

void decode(const Values& /*values*/, const Config& config, std::monostate& /*none*/) {
  if (!config.is_null()) detail::refuse_value(config);
}

namespace detail {

std::int64_t integer_within(const Config& config, std::int64_t least, std::int64_t most) {
  const std::int64_t number = without_array(config).as_integer();
  if (number < least || number > most) reject("{} is out of range", number);
  return number;
}

std::size_t place_among(const Config& config, std::span<const char* const> names) {
  if (config.is_null()) return 0;
  const auto found = std::ranges::find(names, config.as_string());
  if (found == names.end())
    reject("expected one of {}, found {:.80}", join({names.begin(), names.end()}), config.dump());
  return found - names.begin();
}

const Config::List& list_of(const Config& config, std::size_t count) {
  const Config& items = without_array(config);
  if (!items.is_list() || items.as_list().size() != count)
    reject("expected a list of {}, found {:.80}", count, items.dump());
  return items.as_list();
}

void refuse_value(const Config& config) { reject("the value {:.80} is not supported", config.dump()); }

}  // namespace detail
}  // namespace kerata::tensor
