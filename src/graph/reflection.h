#pragma once

#include <tuple>
#include <type_traits>
#include <variant>

#include "graph/fields.h"

namespace kerata::graph {

struct AnyField {
  template <class Field>
  operator Field() const;
};

template <class Spec, class... Counted>
consteval std::size_t field_count() {
  if constexpr (requires { Spec{Counted{}..., AnyField{}}; }) {
    return field_count<Spec, Counted..., AnyField>();
  } else {
    return sizeof...(Counted);
  }
}

// References to the fields of one alternative of Attributes. What is no struct is its own only field.
template <class Spec>
auto tie_fields(Spec& spec) {
  using Plain = std::remove_const_t<Spec>;
  if constexpr (std::is_same_v<Plain, std::monostate> || std::is_same_v<Plain, Array>) {
    return std::tuple();
  } else if constexpr (!std::is_aggregate_v<Plain>) {
    return std::tie(spec);
  } else if constexpr (field_count<Plain>() == 2) {
    auto& [a, b] = spec;
    return std::tie(a, b);
  } else if constexpr (field_count<Plain>() == 3) {
    auto& [a, b, c] = spec;
    return std::tie(a, b, c);
  } else if constexpr (field_count<Plain>() == 4) {
    auto& [a, b, c, d] = spec;
    return std::tie(a, b, c, d);
  } else {
    auto& [a, b, c, d, e] = spec;
    return std::tie(a, b, c, d, e);
  }
}

template <class AnyAttributes, class Visitor>
void for_each_field(AnyAttributes& attributes, const Visitor& visitor) {
  std::visit([&](auto& spec) { std::apply([&](auto&... field) { (visitor(field), ...); }, tie_fields(spec)); },
             attributes);
}

template <class Field>
concept ListField = requires(Field field) { field.size(); };

}  // namespace kerata::graph
