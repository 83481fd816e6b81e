#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "core/format.h"
#include "data/table/encoding_support.h"
#include "data/table/spelling.h"
#include "data/table/table_limits.h"
#include "data/table/values.h"
#include "kerata/table_encoding.h"

namespace kerata {
namespace tables {
namespace {

using Rows = std::vector<std::int32_t>;

// Up to this many labels 0, 1, 2 and so on are taken for classes.
constexpr std::size_t kMostNumberedClasses = 20;

std::vector<float> present_values(std::span<const float> numbers, const Rows& rows) {
  std::vector<float> values;
  values.reserve(rows.size());
  for (const std::int32_t row : rows) {
    if (!std::isnan(numbers[row])) values.push_back(numbers[row]);
  }
  return values;
}

// Stops looking once there are more than `most`.
std::set<float> distinct_values(std::span<const float> numbers, std::size_t most) {
  std::set<float> values;
  for (auto value = numbers.begin(); value != numbers.end() && values.size() <= most; ++value) {
    if (!std::isnan(*value)) values.insert(*value);
  }
  return values;
}

bool is_whole(float value) { return value == std::floor(value); }

Task evident_task(const Table& table, const std::vector<std::size_t>& targets) {
  const auto is_text = [&](std::size_t i) { return table.columns()[i].kind == ColumnKind::Text; };
  if (targets.size() != 1) {
    const auto is_flag = [&](std::size_t i) {
      return is_text(i) || distinct_values(table.numbers(i), 2) == std::set{0.F, 1.F};
    };
    return !targets.empty() && std::ranges::all_of(targets, is_flag) ? Task::Binary : Task::Regression;
  }
  if (is_text(targets[0])) return table.categories(targets[0]).names.size() > 2 ? Task::Multiclass : Task::Binary;
  const std::set<float> values = distinct_values(table.numbers(targets[0]), kMaxClasses);
  if (values.size() < 2 || values.size() > kMaxClasses || !std::ranges::all_of(values, is_whole))
    return Task::Regression;
  if (std::ssize(values) * 2 > table.rows()) return Task::Regression;
  if (values.size() == 2) return Task::Binary;
  const std::string name = name_key(table.columns()[targets[0]].name);
  const bool from_zero = *values.begin() == 0 && *values.rbegin() == static_cast<float>(values.size() - 1);
  const bool are_labels = name == "class" || name == "label" || name == "category";
  return are_labels || (from_zero && values.size() <= kMostNumberedClasses) ? Task::Multiclass : Task::Regression;
}

// Numbers by their value, then text. The order of the rows plays no part.
void sort_names(std::vector<std::string>& names) {
  std::map<std::tuple<bool, double, std::string>, std::string> sorted;
  for (std::string& name : names) {
    const auto number = read_plain_number(name);
    std::string key = category_key(name);
    sorted.emplace(std::tuple(!number, number ? number->value : 0, std::move(key)), std::move(name));
  }
  names.clear();
  for (auto& [key, name] : sorted) names.push_back(std::move(name));
}

std::vector<std::int64_t> counts_in(const Categories& categories, const Rows& rows) {
  std::vector<std::int64_t> counts(categories.names.size());
  for (const std::int32_t row : rows) {
    if (categories.codes[row] != Categories::kMissing) ++counts[categories.codes[row]];
  }
  return counts;
}

std::vector<std::string> learn_classes(const Table& table, const Column& column, const Categories& cells, Task task,
                                       const Rows& rows) {
  std::vector<std::string> classes = cells.names;
  const std::string target = fmt::format("{}: the target {}", table.name(), shown(column.name));
  if (classes.size() < 2) reject("{} is always {}, so there is nothing to learn", target, shown(classes));
  if (classes.size() > kMaxClasses) {
    reject("{} has {} different values, past the limit of {} classes", target, classes.size(), kMaxClasses);
  }
  if (task == Task::Binary && classes.size() > 2) {
    reject("{} must have two classes, but has {}: {}; predict it alone, with --task multiclass", target, classes.size(),
           shown(classes));
  }
  const std::vector<std::int64_t> counts = counts_in(cells, rows);
  if (const auto once = std::ranges::find(counts, 1); once != counts.end()) {
    const auto first = once - counts.begin();
    warn("{} has {} with only one row, first {} on line {}", target,
         counted(std::ranges::count(counts, 1), "class", "classes"), shown(classes[first]), cells.first_lines[first]);
  }
  if (std::ranges::any_of(classes, [](const std::string& name) { return input_key(name).empty(); })) {
    warn("{} has None as a class; if that means no value, give --missing None", target);
  }
  sort_names(classes);
  return classes;
}

void learn_categories(EncodedColumn& column, const Categories& cells, const Rows& rows) {
  std::vector<std::int64_t> counts = counts_in(cells, rows);
  std::int64_t missing = std::ssize(rows);
  std::vector<std::pair<std::int64_t, std::string>> by_count;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] == 0 || input_key(cells.names[i]).empty()) continue;
    missing -= counts[i];
    by_count.emplace_back(-counts[i], cells.names[i]);
  }
  std::ranges::sort(by_count);
  if (by_count.size() > kMaxCategories) {
    warn("column {} has {} categories, and only the {} most frequent are told apart", shown(column.name),
         by_count.size(), kMaxCategories);
    by_count.resize(kMaxCategories);
  }
  for (const auto& [count, name] : by_count) column.categories.push_back(name);
  sort_names(column.categories);
  if (missing > 0) column.categories.emplace_back();
  const std::string fill = missing > 0 ? "" : by_count.front().second;
  column.fill = static_cast<float>(std::ranges::find(column.categories, fill) - column.categories.begin());
}

// Row numbers, or whole numbers that never repeat under a name such as "customer_id".
bool numbers_identify(const std::string& name, std::vector<float> values) {
  if (values.size() < 5 || !std::ranges::all_of(values, is_whole)) return false;
  if (std::ranges::adjacent_find(values, [](float a, float b) { return b != a + 1; }) == values.end()) return true;
  const std::string key = name_key(name);
  if (!key.ends_with("id") && !key.ends_with("number") && !key.ends_with("key") && key != "index") return false;
  std::ranges::sort(values);
  return std::ranges::adjacent_find(values) == values.end();
}

bool text_identifies(const Column& column, std::int64_t rows) {
  const std::int64_t filled = rows - column.missing;
  return column.spellings > 20 ? column.spellings * 2 > filled
                               : column.spellings == filled && filled * 2 > rows && rows >= 5;
}

std::optional<EncodedColumn> learn_input(const Table& table, std::size_t index, bool categorical, const Rows& rows) {
  const Column& column = table.columns()[index];
  EncodedColumn encoded{.name = column.name, .position = static_cast<std::int64_t>(index)};
  if (column.kind == ColumnKind::Text && !categorical && text_identifies(column, table.rows())) {
    warn(
        "column {} is left out: with {} different texts in {} rows, it looks like identifiers (--categorical keeps it)",
        shown(column.name), column.spellings, table.rows());
    return std::nullopt;
  }
  if (column.kind == ColumnKind::Text || (categorical && column.kind != ColumnKind::Empty)) {
    learn_categories(encoded, table.categories(index), rows);
    return encoded;
  }
  std::vector<float> values = present_values(table.numbers(index), rows);
  if (values.empty()) {
    warn("column {} is left out: it has no values", shown(column.name));
    return std::nullopt;
  }
  if (column.kind == ColumnKind::Number && numbers_identify(column.name, values)) {
    warn("column {} looks like identifiers, from which nothing can be learned; --ignore {} leaves it out",
         shown(column.name), shown(column.name));
  }
  const auto median = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, median);
  encoded.fill = values.size() % 2 == 1 ? *median : *std::max_element(values.begin(), median) / 2 + *median / 2;
  return encoded;
}

}  // namespace
}  // namespace tables

TableEncoding TableEncoding::learn(const Table& table, const EncodingOptions& options) {
  const std::vector<Column>& columns = table.columns();
  const std::vector<std::size_t> targets = table.select(options.target);
  const std::vector<std::size_t> categorical = table.select(options.categorical);
  std::vector<bool> is_input(columns.size(), true);
  for (const std::size_t i : table.select(options.ignore)) is_input[i] = false;
  for (const std::size_t i : targets) {
    if (!is_input[i]) reject("column {} is both in --target and in --ignore", tables::shown(columns[i].name));
    is_input[i] = false;
  }

  const auto is_categorical = [&](std::size_t i) { return std::ranges::count(categorical, i) > 0; };
  TableEncoding encoding{.table_columns = std::ssize(columns), .has_names = table.has_header()};
  if (options.task) {
    encoding.task = *options.task;
  } else if (targets.size() == 1 && is_categorical(targets[0])) {
    encoding.task = Task::Multiclass;
  } else {
    encoding.task = tables::evident_task(table, targets);
  }
  if (encoding.task == Task::Multiclass && targets.size() != 1) {
    reject("--task multiclass takes one --target column, but {} were given", targets.size());
  }
  std::vector<tables::TargetCells> cells(targets.size());
  for (std::size_t i = 0; i < targets.size(); ++i) {
    if (encoding.task != Task::Regression) {
      cells[i].classes = table.categories(targets[i]);
    } else if (columns[targets[i]].kind == ColumnKind::Text && !options.task) {
      reject("{}: the target {} holds text and another holds numbers; predict each with a model of its own",
             table.name(), tables::shown(columns[targets[i]].name));
    } else {
      cells[i].numbers = table.numbers(targets[i]);
    }
  }
  const tables::Rows rows = tables::rows_with_targets(table, cells);

  for (std::size_t i = 0; i < targets.size(); ++i) {
    const Column& column = columns[targets[i]];
    encoding.targets.push_back({.name = column.name, .position = static_cast<std::int64_t>(targets[i])});
    if (encoding.task == Task::Regression) continue;
    encoding.targets.back().categories = tables::learn_classes(table, column, cells[i].classes, encoding.task, rows);
  }
  for (std::size_t i = 0; i < columns.size(); ++i) {
    auto input = is_input[i] ? tables::learn_input(table, i, is_categorical(i), rows) : std::nullopt;
    if (input) encoding.inputs.push_back(*std::move(input));
  }
  if (encoding.inputs.empty()) reject("{} has no column left to serve as an input", table.name());
  if (encoding.to_config().dump().size() > tables::kMaxEncodingBytes) {
    reject("{}: its names and categories are past the limit of {} MiB; leave long texts out with --ignore",
           table.name(), tables::kMaxEncodingBytes >> 20);
  }
  return encoding;
}

}  // namespace kerata
