#include "graph/fields.h"

#include "core/format.h"
#include "graph/reflection.h"

namespace kerata::graph {
namespace {

template <class Number>
Number field_number(std::int64_t number) {
  constexpr std::int64_t kMost = sizeof(Number) >= 4 ? INT32_MAX : std::is_same_v<Number, bool> ? 1 : INT8_MAX;
  if (number < 0 || number > kMost) reject("an attribute is {}, not from 0 to {}", number, kMost);
  return static_cast<Number>(number);
}

}  // namespace

std::vector<Sizes> field_lists(const Attributes& attributes) {
  std::vector<Sizes> lists;
  for_each_field(attributes, [&]<class Field>(const Field& field) {
    if constexpr (ListField<Field>) {
      lists.emplace_back(field.begin(), field.end());
    } else {
      lists.push_back({static_cast<std::int64_t>(field)});
    }
  });
  return lists;
}

Attributes with_field_lists(Attributes blank, const std::vector<Sizes>& lists) {
  std::size_t next = 0;
  for_each_field(blank, [&]<class Field>(Field& field) {
    if (next == lists.size()) reject("attribute {} is missing", next);
    const Sizes& numbers = lists[next++];
    if constexpr (ListField<Field>) {
      field.clear();
      for (const std::int64_t number : numbers) field.push_back(field_number<typename Field::value_type>(number));
    } else {
      if (numbers.size() != 1) reject("attribute {} must be 1 number, but is {}", next - 1, numbers.size());
      field = field_number<Field>(numbers[0]);
    }
  });
  if (next != lists.size()) reject("it takes {} attributes, not {}", next, lists.size());
  return blank;
}

std::string to_string(const Attributes& attributes) {
  std::vector<std::string> texts;
  for_each_field(attributes, [&]<class Field>(const Field& field) {
    if constexpr (std::is_same_v<Field, std::string>) {
      texts.push_back(field);
    } else if constexpr (ListField<Field>) {
      std::vector<std::string> numbers(field.size());
      std::ranges::transform(field, numbers.begin(), [](auto number) { return fmt::to_string(number); });
      texts.push_back(fmt::format("[{}]", join(numbers)));
    } else {
      texts.push_back(fmt::to_string(static_cast<std::int64_t>(field)));
    }
  });
  return join(texts, " ");
}

}  // namespace kerata::graph
