#include "backends/pjrt/mlir_writer.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

#include "core/format.h"

namespace kerata::backends::pjrt {
namespace {

std::string element_name(DType dtype) {
  const std::size_t bits = 8 * size_of(dtype);
  if (dtype == DType::Bool) return "i1";
  if (dtype == DType::BFloat16) return "bf16";
  return fmt::format("{}{}", is_float(dtype) ? "f" : kind_of(dtype) == DTypeKind::Signed ? "i" : "ui", bits);
}

std::string scalar_literal(double value, DType dtype) {
  if (dtype == DType::Bool) return value != 0 ? "true" : "false";
  if (!is_float(dtype)) return fmt::to_string(static_cast<std::int64_t>(value));
  if (std::isfinite(value)) return fmt::format("{:.8e}", value);
  const Array element = Array::scalar(value, dtype);
  std::uint32_t bits = 0;
  std::memcpy(&bits, element.bytes().data(), size_of(dtype));
  return fmt::format("0x{:X}", bits);
}

std::vector<std::string> field_of(const Ssas& values, std::string Ssa::* field) {
  std::vector<std::string> texts;
  for (const Ssa& value : values) texts.push_back(value.*field);
  return texts;
}

}  // namespace

std::string tensor_type(const graph::Type& type) { return tensor_type(type.shape, element_name(type.dtype)); }

std::string tensor_type(const Shape& shape, std::string_view element) {
  return fmt::format("tensor<{}{}{}>", fmt::join(shape.sizes(), "x"), shape.rank() > 0 ? "x" : "", element);
}

std::vector<std::string> types_of(const Ssas& values) { return field_of(values, &Ssa::type); }

std::string list_attribute(std::string_view name, const graph::Sizes& values) {
  return fmt::format("{} = array<i64{}{}>", name, values.empty() ? "" : ": ", fmt::join(values, ", "));
}

std::string axes_attribute(std::string_view name, const Axes& axes) {
  return list_attribute(name, graph::Sizes(axes.begin(), axes.end()));
}

std::string padding_attribute(const graph::Sizes& low, const graph::Sizes& high) {
  std::vector<std::string> pairs;
  pairs.reserve(low.size());
  for (std::size_t i = 0; i < low.size(); ++i) pairs.push_back(fmt::format("[{}, {}]", low[i], high[i]));
  return fmt::format("padding = dense<[{}]> : tensor<{}x2xi64>", join(pairs), pairs.size());
}

graph::Sizes count_up(std::int64_t first, std::int64_t limit) {
  graph::Sizes values(limit - first);
  std::iota(values.begin(), values.end(), first);
  return values;
}

Ssa MlirWriter::argument(std::string type) { return {fmt::format("%{}", names_++), std::move(type)}; }

Ssas MlirWriter::write(std::string_view name, const Ssas& operands, const std::vector<std::string>& types,
                       std::string_view attributes, std::string_view regions) {
  Ssas results;
  for (const std::string& type : types) results.push_back(argument(type));
  const auto out = std::back_inserter(text_.append(indent_, ' '));
  if (!results.empty()) fmt::format_to(out, "{} = ", join(field_of(results, &Ssa::name)));
  fmt::format_to(out, "\"{}{}\"({})", name.find('.') == std::string_view::npos ? "stablehlo." : "", name,
                 join(field_of(operands, &Ssa::name)));
  if (!regions.empty()) fmt::format_to(out, " ({})", regions);
  if (!attributes.empty()) fmt::format_to(out, " {{{}}}", attributes);
  fmt::format_to(out, " : ({}) -> ({})\n", join(types_of(operands)), join(types));
  return results;
}

Ssa MlirWriter::op(std::string_view name, const Ssas& operands, const std::string& type, std::string_view attributes,
                   std::string_view regions) {
  return write(name, operands, {type}, attributes, regions).front();
}

Ssa MlirWriter::constant(const Array& array) {
  const graph::Type type{array.dtype(), array.shape()};
  if (array.size() <= 1) return splat(array.size() == 1 ? array.item() : 0, type);
  // How MLIR packs booleans in hexadecimal has changed over time.
  if (type.dtype == DType::Bool) return op("convert", {constant(array.astype(DType::UInt8))}, tensor_type(type));
  const std::span bytes(reinterpret_cast<const std::uint8_t*>(array.bytes().data()), array.bytes().size());
  return op("constant", {}, tensor_type(type),
            fmt::format("value = dense<\"0x{:02X}\"> : {}", fmt::join(bytes, ""), tensor_type(type)));
}

Ssa MlirWriter::splat(double value, const graph::Type& type) {
  const std::string scalar = tensor_type({type.dtype, {}});
  Ssa one =
      op("constant", {}, scalar, fmt::format("value = dense<{}> : {}", scalar_literal(value, type.dtype), scalar));
  return type.shape.rank() == 0 ? one : broadcast(one, type, {});
}

Ssa MlirWriter::broadcast(const Ssa& x, const graph::Type& type, const graph::Sizes& axes) {
  return op("broadcast_in_dim", {x}, tensor_type(type), list_attribute("broadcast_dimensions", axes));
}

Ssa MlirWriter::iota(const graph::Type& type, int axis) {
  return op("iota", {}, tensor_type(type), fmt::format("iota_dimension = {} : i64", axis));
}

Ssa MlirWriter::compare(std::string_view direction, const Ssa& a, const Ssa& b, const Shape& shape) {
  // Unless it is told, StableHLO's folder compares constant integers as unsigned.
  const bool is_signed = std::ranges::any_of(kAllDTypes, [&](DType dtype) {
    return kind_of(dtype) == DTypeKind::Signed && a.type == tensor_type({dtype, shape});
  });
  return op("compare", {a, b}, tensor_type({DType::Bool, shape}),
            fmt::format("comparison_direction = #stablehlo<comparison_direction {}>{}", direction,
                        is_signed ? ", compare_type = #stablehlo<comparison_type SIGNED>" : ""));
}

std::string MlirWriter::region(const Ssas& like, const std::function<Ssas(const Ssas&)>& body) {
  Ssas arguments;
  std::vector<std::string> declarations;
  for (const Ssa& value : like) {
    arguments.push_back(argument(value.type));
    declarations.push_back(fmt::format("{}: {}", arguments.back().name, value.type));
  }
  std::string outer = std::exchange(text_, {});
  indent_ += 2;
  write("return", body(arguments), {});
  indent_ -= 2;
  return fmt::format("{{\n{0}^bb0({1}):\n{2}{0}}}", std::string(indent_, ' '), join(declarations),
                     std::exchange(text_, std::move(outer)));
}

Ssas MlirWriter::loop(const Ssa& count, Ssas initial, const std::function<Ssas(const Ssa&, const Ssas&)>& body) {
  initial.push_back(splat(0, kCounterType));
  const std::string test = region(initial, [&](const Ssas& now) { return Ssas{compare("LT", now.back(), count)}; });
  const std::string step = region(initial, [&](const Ssas& now) {
    Ssas next = body(now.back(), Ssas(now.begin(), now.end() - 1));
    next.push_back(op("add", {now.back(), splat(1, kCounterType)}, count.type));
    return next;
  });
  Ssas results = write("while", initial, types_of(initial), {}, test + ", " + step);
  results.pop_back();
  return results;
}

std::string MlirWriter::finish(const Ssas& results) {
  write("func.return", results, {});
  return std::move(text_);
}

}  // namespace kerata::backends::pjrt
