#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>
#include <tuple>

#include "core/format.h"
#include "data/table/encoding_support.h"
#include "data/table/identifiers.h"
#include "data/table/sentences.h"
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

// Keeps the spellings of a genotype apart.
Categories categories_by_case(const Table& table, std::size_t column, CategoryOptions how,
                              const EncodingOptions& options) {
  Categories cells = table.categories(column, how);
  const auto is_mixed_genotype = [](const std::string& name) { return is_genotype(name) && has_inner_capital(name); };
  const auto spellings = cells.respelled | std::views::keys;
  if (options.ignore_case || !how.apart.empty() || cells.respelled.empty() ||
      (std::ranges::none_of(cells.names, is_mixed_genotype) && std::ranges::none_of(spellings, is_mixed_genotype))) {
    return cells;
  }
  std::ranges::copy_if(cells.names, std::back_inserter(how.apart), is_genotype);
  std::ranges::copy_if(spellings, std::back_inserter(how.apart), is_genotype);
  return table.categories(column, how);
}

void expect_case_not_to_count(const Table& table, std::size_t column, const Categories& cells) {
  for (const auto& [spelling, code] : cells.respelled) {
    const std::string& name = cells.names[code];
    if (!equal_ignoring_case(name, spelling) || (!has_inner_capital(name) && !has_inner_capital(spelling))) continue;
    reject(
        "{}: column {}: {} and {} may be one class or two; give --classes with all classes, and one or both of these",
        table.name(), shown(table.columns()[column].name), shown(name), shown(spelling));
  }
}

// A target's cells. Throws where rows would be left out, or classes joined, on a guess.
Categories target_classes(const Table& table, std::size_t column, const EncodingOptions& options, bool are_numbers) {
  CategoryOptions how{.not_missing = options.not_missing, .numbers_by_value = are_numbers || options.numbers_by_value};
  how.not_missing.insert(how.not_missing.end(), options.classes.begin(), options.classes.end());
  how.apart = options.classes;
  Categories cells = categories_by_case(table, column, how, options);
  if (options.classes.empty() && !options.ignore_case) expect_case_not_to_count(table, column, cells);
  for (const Categories::Marker& marker : cells.markers) {
    if (!marker.may_be_a_value || !options.classes.empty()) continue;
    reject(
        "{0}: line {1}, column {2}: {3} may be a class, or mean that the row has none; give --not-missing={3} for the "
        "first, or --missing={3}",
        table.name(), marker.first_line, shown(table.columns()[column].name), shown(marker.text));
  }
  return cells;
}

Task evident_task(const Table& table, const std::vector<std::size_t>& targets, const EncodingOptions& options) {
  const auto is_text = [&](std::size_t i) { return table.columns()[i].kind == ColumnKind::Text; };
  if (targets.size() != 1) {
    const auto is_flag = [&](std::size_t i) {
      return is_text(i) || distinct_values(table.numbers(i), 2) == std::set{0.F, 1.F};
    };
    return !targets.empty() && std::ranges::all_of(targets, is_flag) ? Task::Binary : Task::Regression;
  }
  const auto for_classes = [](std::size_t count) { return count > 2 ? Task::Multiclass : Task::Binary; };
  if (!options.classes.empty()) return for_classes(options.classes.size());
  if (is_text(targets[0])) return for_classes(target_classes(table, targets[0], options, false).names.size());
  const std::set<float> values = distinct_values(table.numbers(targets[0]), kMaxClasses);
  if (values.empty() || values.size() > kMaxClasses || !std::ranges::all_of(values, is_whole)) return Task::Regression;
  // From 2^24 on, several whole numbers round to one float32.
  const bool are_exact = std::max(-*values.begin(), *values.rbegin()) < 0x1p24F;
  const std::size_t count = are_exact ? values.size() : target_classes(table, targets[0], options, true).names.size();
  if (count < 2 || count > kMaxClasses || static_cast<std::int64_t>(count) * 2 > table.rows()) return Task::Regression;
  const std::string name = name_key(table.columns()[targets[0]].name);
  const bool from_zero = *values.begin() == 0 && *values.rbegin() == static_cast<float>(count - 1);
  const bool are_labels = name == "class" || name == "label" || name == "category";
  return count == 2 || are_labels || (from_zero && count <= kMostNumberedClasses) ? for_classes(count)
                                                                                  : Task::Regression;
}

// Numbers by their value, then text. The order of the rows plays no part.
void sort_names(std::vector<std::string>& names) {
  std::set<std::tuple<bool, double, std::string, std::string>> sorted;
  for (const std::string& name : names) {
    const auto number = read_plain_number(name);
    sorted.emplace(!number, number ? number->value : 0, category_key(name), name);
  }
  names.clear();
  for (const auto& entry : sorted) names.push_back(std::get<3>(entry));
}

std::vector<std::int64_t> counts_in(const Categories& categories, const Rows& rows) {
  std::vector<std::int64_t> counts(categories.names.size());
  for (const std::int32_t row : rows) {
    if (categories.codes[row] != Categories::kMissing) ++counts[categories.codes[row]];
  }
  return counts;
}

std::vector<std::string> learn_classes(const Table& table, const Column& column, const Categories& cells, Task task,
                                       const Rows& rows, const std::vector<std::string>& given) {
  std::vector<std::string> classes = given.empty() ? cells.names : given;
  const std::string target = fmt::format("{}: the target {}", table.name(), shown(column.name));
  if (classes.size() < 2)
    reject("{} is always {}, so there is nothing to learn; if a model has more classes, give --classes", target,
           shown(classes));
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
         counted(std::ranges::count(counts, 1), "class", "classes"), shown(cells.names[first]),
         cells.first_lines[first]);
  }
  for (const std::string& name : classes) {
    if (MissingValues().contains(name))
      log(LogLevel::Info, fmt::format("{} has {} as a class, and not as a missing value (--missing changes that)",
                                      target, shown(name)));
  }
  if (!given.empty()) return classes;
  sort_names(classes);
  return classes;
}

// Missing values are a category too, so a doubtful "NA" needs one of its own only beside another spelling of them.
Categories input_categories(const Table& table, std::size_t column, const EncodingOptions& options) {
  CategoryOptions how{.not_missing = options.not_missing, .numbers_by_value = options.numbers_by_value};
  Categories cells = categories_by_case(table, column, how, options);
  if (cells.markers.size() < 2) return cells;
  for (const Categories::Marker& marker : cells.markers) {
    if (marker.may_be_a_value) how.not_missing.push_back(marker.text);
  }
  return how.not_missing.size() > options.not_missing.size() ? categories_by_case(table, column, how, options) : cells;
}

void learn_categories(EncodedColumn& column, const Categories& cells, const Rows& rows, bool keeps_none) {
  std::vector<std::int64_t> counts = counts_in(cells, rows);
  std::int64_t missing = std::ssize(rows);
  std::vector<std::pair<std::int64_t, std::string>> by_count;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] == 0 || (is_none(cells.names[i]) && cells.markers.empty() && !keeps_none)) continue;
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

// Those that are named, and those that would otherwise be left out as identifiers.
std::vector<std::size_t> columns_of_sentences(const Table& table, const EncodingOptions& options) {
  if (options.tokens) return {column_to_tokenize(table, options)};
  std::vector<std::size_t> found = table.select(options.text), settled = found;
  for (const auto* named : {&options.target, &options.ignore, &options.categorical})
    std::ranges::copy(table.select(*named), std::back_inserter(settled));
  for (std::size_t i = 0; i < table.columns().size() && !options.keep_all_numbers; ++i) {
    const bool is_open = table.columns()[i].kind == ColumnKind::Text && std::ranges::count(settled, i) == 0;
    if (is_open && reason_to_take_for_identifiers(table, i) && holds_sentences(table, i)) found.push_back(i);
  }
  return found;
}

// Those that are not targets, ignored or identifiers.
std::vector<std::size_t> choose_inputs(const Table& table, const EncodingOptions& options,
                                       const std::vector<std::size_t>& sentences) {
  const std::vector<Column>& columns = table.columns();
  std::vector<bool> is_input(columns.size(), true), is_kept(columns.size());
  for (const std::size_t i : table.select(options.ignore)) is_input[i] = false;
  for (const std::size_t i : table.select(options.target)) {
    if (!is_input[i]) reject("column {} is both in --target and in --ignore", shown(columns[i].name));
    is_input[i] = false;
  }
  for (const std::size_t i : table.select(options.categorical)) is_kept[i] = true;
  for (const std::size_t i : sentences) {
    if (!is_input[i]) reject("column {} is in --text, and also in --target or --ignore", shown(columns[i].name));
    is_kept[i] = true;
  }
  for (const std::size_t i : table.select(options.numeric)) {
    if (is_kept[i]) reject("column {} is both in --categorical and in --numeric", shown(columns[i].name));
    table.numbers(i);  // Throws if it holds text.
    is_kept[i] = true;
  }

  std::vector<std::size_t> inputs;
  std::vector<std::pair<std::size_t, std::string>> identifiers;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (!is_input[i]) continue;
    const bool is_asked_for = is_kept[i] || (options.keep_all_numbers && columns[i].kind == ColumnKind::Number);
    if (auto reason = is_asked_for ? std::nullopt : reason_to_take_for_identifiers(table, i)) {
      identifiers.emplace_back(i, *std::move(reason));
      continue;
    }
    inputs.push_back(i);
    if (!is_asked_for && may_count_rows(table, i)) {
      log(LogLevel::Info, fmt::format("Column {0} changes by one from row to row, and is an input; if it only numbers "
                                      "the rows, give --ignore {0}",
                                      shown(columns[i].name)));
    }
  }
  // With nothing else to learn from, the order of the rows must be what is meant.
  const bool has_others =
      std::ranges::any_of(inputs, [&](std::size_t i) { return columns[i].kind != ColumnKind::Empty; });
  for (const auto& [i, reason] : identifiers) {
    const bool is_text = columns[i].kind == ColumnKind::Text;
    if (is_text || has_others) {
      warn("column {} is left out: {}, it looks like identifiers ({} keeps it)", shown(columns[i].name), reason,
           is_text ? "--text or --categorical" : "--numeric");
    } else {
      inputs.push_back(i);
    }
  }
  std::ranges::sort(inputs);
  return inputs;
}

// The least number, where float32 would lose a time of day or the last digits of long numbers, or have fewer than about
// 256 steps from the least to the largest. Otherwise 0.
double origin_for(const Table& table, std::size_t index, const EncodingOptions& options, bool is_target) {
  const Column& column = table.columns()[index];
  const std::span<const float> rounded = table.numbers(index);
  const double range = column.most - column.least, size = std::abs(column.least);
  const bool are_times = column.kind == ColumnKind::Date || (size >= 0x1p24 && range <= size / 16);
  if (options.keep_all_numbers || range == 0 || (range > size * 0x1p-16 && (is_target || !are_times))) return 0;
  if (std::ranges::count(table.select(options.numeric), index) > 0) return 0;
  const auto is_kept = [&](float value, float exact) { return std::isnan(value) || value - column.least == exact; };
  return std::ranges::equal(rounded, table.numbers_from(index, column.least), is_kept) ? 0 : column.least;
}

std::optional<EncodedColumn> learn_input(const Table& table, std::size_t index, bool categorical, const Rows& rows,
                                         const EncodingOptions& options) {
  const Column& column = table.columns()[index];
  EncodedColumn encoded{.name = column.name, .position = static_cast<std::int64_t>(index)};
  if (column.kind == ColumnKind::Text || (categorical && column.kind != ColumnKind::Empty)) {
    learn_categories(encoded, input_categories(table, index, options), rows,
                     std::ranges::any_of(options.not_missing, is_none));
    return encoded;
  }
  encoded.origin = origin_for(table, index, options, false);
  encoded.unit = column.unit;
  std::vector<float> values = encoded.origin != 0 ? present_values(table.numbers_from(index, encoded.origin), rows)
                                                  : present_values(table.numbers(index), rows);
  if (values.empty()) {
    warn("column {} is left out: it has no values", shown(column.name));
    return std::nullopt;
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
  const std::vector<std::size_t> sentences = tables::columns_of_sentences(table, options);
  const std::vector<std::size_t> inputs = options.tokens ? sentences : tables::choose_inputs(table, options, sentences);
  if (!options.classes.empty() && (targets.size() != 1 || options.task == Task::Regression)) {
    reject("--classes is for one --target column that holds classes");
  }

  const auto is_categorical = [&](std::size_t i) { return std::ranges::count(categorical, i) > 0; };
  TableEncoding encoding{.table_columns = std::ssize(columns),
                         .has_names = table.has_header(),
                         .decimal = table.decimal(),
                         .date_order = table.date_order(),
                         .tokens = options.tokens};
  if (options.task) {
    encoding.task = *options.task;
  } else if (targets.size() == 1 && is_categorical(targets[0])) {
    encoding.task = Task::Multiclass;
  } else {
    encoding.task = tables::evident_task(table, targets, options);
  }
  if (encoding.task == Task::Multiclass && targets.size() != 1) {
    reject("--task multiclass takes one --target column, but {} were given", targets.size());
  }
  std::vector<tables::TargetCells> cells(targets.size());
  for (std::size_t i = 0; i < targets.size(); ++i) {
    if (encoding.task != Task::Regression) {
      const bool are_numbers = !options.task && !is_categorical(targets[i]) && options.classes.empty() &&
                               columns[targets[i]].kind == ColumnKind::Number;
      cells[i].classes = tables::target_classes(table, targets[i], options, are_numbers);
    } else if (columns[targets[i]].kind == ColumnKind::Text && !options.task) {
      reject("{}: the target {} holds text and another holds numbers; predict each with a model of its own",
             table.name(), tables::shown(columns[targets[i]].name));
    } else {
      cells[i].numbers = tables::numbers_less(table, targets[i], 0);
    }
  }
  const tables::Rows rows = tables::rows_with_targets(table, cells);

  for (std::size_t i = 0; i < targets.size(); ++i) {
    const Column& column = columns[targets[i]];
    encoding.targets.push_back({.name = column.name, .position = static_cast<std::int64_t>(targets[i])});
    if (encoding.task == Task::Regression) {
      const double origin = encoding.targets.back().origin = tables::origin_for(table, targets[i], options, true);
      if (origin != 0) {
        log(LogLevel::Info, fmt::format("The target {} counts from {}, since float32 would round its numbers together",
                                        tables::shown(column.name), origin));
      }
      continue;
    }
    encoding.targets.back().categories =
        tables::learn_classes(table, column, cells[i].classes, encoding.task, rows, options.classes);
  }
  for (const std::size_t i : inputs) {
    if (std::ranges::count(sentences, i) > 0) {
      EncodedColumn text{.name = columns[i].name, .position = static_cast<std::int64_t>(i)};
      if (!options.tokens) text.words = tables::frequent_words(table, i, rows);
      if (options.tokens || !text.words.empty()) {
        encoding.inputs.push_back(std::move(text));
      } else {
        warn("column {} is left out: no word is in two of its rows", tables::shown(text.name));
      }
      continue;
    }
    auto input = tables::learn_input(table, i, is_categorical(i), rows, options);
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
