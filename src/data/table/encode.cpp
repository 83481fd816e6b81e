#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "core/format.h"
#include "data/table/encoding_support.h"
#include "data/table/sentences.h"
#include "data/table/spelling.h"
#include "kerata/table_encoding.h"

namespace kerata {
namespace tables {

std::vector<std::int32_t> rows_with_targets(const Table& table, const std::vector<TargetCells>& targets) {
  std::vector<std::int32_t> rows(table.rows());
  std::iota(rows.begin(), rows.end(), 0);
  for (const TargetCells& target : targets) {
    std::erase_if(rows, [&](std::int32_t row) {
      return target.numbers.empty() ? target.classes.codes[row] == Categories::kMissing
                                    : std::isnan(target.numbers[row]);
    });
  }
  if (rows.empty()) reject("{}: none of its {} has a target", table.name(), counted(table.rows(), "row"));
  return rows;
}

std::vector<float> numbers_less(const Table& table, std::size_t column, double origin) {
  if (origin != 0) return table.numbers_from(column, origin);
  return {table.numbers(column).begin(), table.numbers(column).end()};
}

bool is_none(std::string_view name) { return equal_ignoring_case(name, "none"); }

namespace {

constexpr std::int32_t kUnknownCategory = -1;

// For each of `names`, its index in `known`.
std::vector<std::int32_t> match_categories(const std::vector<std::string>& names,
                                           const std::vector<std::string>& known) {
  using Index = std::unordered_map<std::string, std::int32_t>;
  Index by_name;
  Index by_key;
  Index by_value;        // For "7" where "007" is known, as a spreadsheet saves it.
  Index by_folded_name;  // For "f" where only "F" is known.
  bool are_codes = false;
  for (std::int32_t i = 0; i < std::ssize(known); ++i) {
    by_name.emplace(known[i], i);
    if (const auto [found, is_new] = by_key.emplace(category_key(known[i]), i); !is_new)
      found->second = kUnknownCategory;
    are_codes = !by_value.emplace(value_key(known[i]), i).second || are_codes;
    if (const auto [found, is_new] = by_folded_name.emplace(fold(known[i]), i); !is_new)
      found->second = kUnknownCategory;
  }
  const auto find = [](const Index& index, const std::string& key) {
    const auto found = index.find(key);
    return found != index.end() ? found->second : kUnknownCategory;
  };
  std::vector<std::int32_t> indices;
  for (const std::string& name : names) {
    std::int32_t index = find(by_name, name);
    if (index == kUnknownCategory) index = find(by_key, category_key(name));
    if (index == kUnknownCategory && !are_codes) index = find(by_value, value_key(name));
    indices.push_back(index != kUnknownCategory ? index : find(by_folded_name, fold(name)));
  }
  return indices;
}

// Says which cells count as a category that is spelled another way.
std::vector<std::int32_t> match_and_describe(const Categories& cells, const EncodedColumn& column) {
  constexpr std::size_t kMostListed = 4;
  std::vector<std::int32_t> indices = match_categories(cells.names, column.categories);
  std::vector<std::string> others;
  const auto list = [&](const std::string& spelling, std::int32_t index) {
    if (index == kUnknownCategory || spelling == column.categories[index] || others.size() > kMostListed) return;
    others.push_back(others.size() < kMostListed ? shown(spelling) + " for " + shown(column.categories[index]) : "...");
  };
  for (std::size_t i = 0; i < indices.size(); ++i) list(cells.names[i], indices[i]);
  for (const auto& [spelling, code] : cells.respelled) list(spelling, indices[code]);
  if (!others.empty()) log(LogLevel::Info, fmt::format("In {}, took {}", shown(column.name), join(others)));
  return indices;
}

// Without names, the table must have the columns that were learned from: all, all but the targets, or those in use.
std::vector<std::size_t> locate_by_position(const TableEncoding& encoding, const std::vector<EncodedColumn>& wanted,
                                            const Table& table) {
  const std::int64_t count = std::ssize(table.columns());
  const std::int64_t without_targets = encoding.table_columns - std::ssize(encoding.targets);
  const bool wants_inputs = &wanted == &encoding.inputs;
  if (count != encoding.table_columns && !(wants_inputs && (count == without_targets || count == std::ssize(wanted)))) {
    reject("{} has {}, but the model learned from {} ({} without its targets); they are matched by position, since {}",
           table.name(), counted(count, "column"), encoding.table_columns, without_targets,
           table.has_header() ? "the model's table had no header"
                              : "no header was found (--header says that there is one)");
  }
  std::vector<std::size_t> places;
  for (const EncodedColumn& column : wanted) {
    const auto is_before = [&](const EncodedColumn& target) { return target.position < column.position; };
    if (count == encoding.table_columns) {
      places.push_back(column.position);
    } else {
      places.push_back(count == without_targets ? column.position - std::ranges::count_if(encoding.targets, is_before)
                                                : std::ssize(places));
    }
  }
  return places;
}

std::vector<std::size_t> locate(const TableEncoding& encoding, const std::vector<EncodedColumn>& wanted,
                                const Table& table) {
  if (!encoding.has_names || !table.has_header()) return locate_by_position(encoding, wanted, table);
  std::vector<std::size_t> places;
  std::vector<std::string> absent;
  std::vector<bool> taken(table.columns().size());
  for (const EncodedColumn& column : wanted) {
    const std::optional<std::size_t> place = table.find(column.name);
    if (!place || taken[*place]) {
      absent.push_back(column.name);
      continue;
    }
    taken[*place] = true;
    places.push_back(*place);
  }
  if (absent.empty()) return places;
  std::vector<std::string> others;
  for (std::size_t i = 0; i < taken.size(); ++i) {
    if (!taken[i]) others.push_back(table.columns()[i].name);
  }
  reject("{} lacks the {} {}{}; {}", table.name(), &wanted == &encoding.inputs ? "model's input" : "target",
         shown(absent), others.empty() ? "" : fmt::format(" (it also has {})", shown(others)),
         &wanted == &encoding.inputs ? "rename a column, or add an empty one to have it filled in"
                                     : "name the column that holds it with --target");
}

// One column's part of the encoded rows.
class InputWriter {
 public:
  InputWriter(const EncodedColumn& column, const Table& table, std::size_t place) : column_(column) {
    if (!column.words.empty()) {
      texts_ = table.texts(place);
      return;
    }
    if (column.categories.empty()) {
      expect_learned_unit(column, table, place);
      if (column.origin != 0) shifted_ = table.numbers_from(place, column.origin);
      numbers_ = column.origin != 0 ? shifted_ : table.numbers(place);
      return;
    }
    cells_ = table.categories(place, {.not_missing = column.categories, .apart = column.categories});
    indices_ = match_and_describe(cells_, column);
    for (std::size_t i = 0; i < indices_.size(); ++i) {
      if (indices_[i] == kUnknownCategory && MissingValues().contains(cells_.names[i])) indices_[i] = kNoValue;
    }
  }

  // Returns the end of what it wrote. `out` is zeros.
  float* write(std::int32_t row, float* out) {
    if (const std::vector<std::string>& known = column_.words; !known.empty()) {
      for (const std::string& word : words_of(texts_[row])) {
        const auto found = std::ranges::lower_bound(known, word);
        if (found != known.end() && *found == word) out[found - known.begin()] = 1;
      }
      return out + column_.width();
    }
    if (column_.categories.empty()) {
      const bool missing = std::isnan(numbers_[row]);
      filled_ += missing ? 1 : 0;
      *out = missing ? column_.fill : numbers_[row];
      return out + 1;
    }
    const std::int32_t code = cells_.codes[row];
    const std::int32_t index = code == Categories::kMissing ? kNoValue : indices_[code];
    if (index == kNoValue) {
      ++filled_;
      out[static_cast<std::size_t>(column_.fill)] = 1;
    } else if (index != kUnknownCategory) {
      out[index] = 1;
    } else if (unknown_++ == 0) {
      first_unknown_ = code;
    }
    return out + column_.width();
  }

  std::int64_t filled() const { return filled_; }

  std::string describe_fill() const {
    std::string fill =
        column_.origin != 0 ? fmt::format("{}", column_.origin + column_.fill) : fmt::format("{}", column_.fill);
    if (!column_.categories.empty()) {
      const std::string& category = column_.categories[static_cast<std::size_t>(column_.fill)];
      fill = category.empty() ? "a category of their own" : shown(category);
    }
    return fmt::format("{} in {} with {}", filled_, shown(column_.name), fill);
  }

  void warn_of_unknown(const Table& table) const {
    if (unknown_ == 0) return;
    warn("{}: column {} has {} in none of the model's categories, first {} on line {}", table.name(),
         shown(column_.name), counted(unknown_, "cell"), shown(cells_.names[first_unknown_]),
         cells_.first_lines[first_unknown_]);
  }

 private:
  static constexpr std::int32_t kNoValue = -2;

  const EncodedColumn& column_;
  std::vector<std::string> texts_;
  std::vector<float> shifted_;
  std::span<const float> numbers_;
  Categories cells_;
  std::vector<std::int32_t> indices_;
  std::int64_t filled_ = 0;
  std::int64_t unknown_ = 0;
  std::int32_t first_unknown_ = 0;
};

Array encode_rows(const TableEncoding& encoding, const Table& table, const std::vector<std::int32_t>& rows) {
  const std::vector<std::size_t> places = locate(encoding, encoding.inputs, table);
  if (encoding.tokens) {
    std::vector<std::string> all = table.texts(places.at(0)), texts;
    texts.reserve(rows.size());
    for (const std::int32_t row : rows) texts.push_back(std::move(all[row]));
    return encoding.tokens->encode(texts);
  }
  std::vector<InputWriter> writers;
  writers.reserve(places.size());
  for (std::size_t i = 0; i < places.size(); ++i) writers.emplace_back(encoding.inputs[i], table, places[i]);
  Array x = with_context(table.name(), [&] { return Array::zeros({std::ssize(rows), encoding.width()}); });
  float* out = x.mutable_values().data();
  for (const std::int32_t row : rows) {
    for (InputWriter& writer : writers) out = writer.write(row, out);
  }

  constexpr std::size_t kMostListed = 8;
  std::int64_t filled = 0;
  std::vector<std::string> fills;
  for (const InputWriter& writer : writers) {
    writer.warn_of_unknown(table);
    filled += writer.filled();
    if (writer.filled() == 0 || fills.size() > kMostListed) continue;
    fills.push_back(fills.size() < kMostListed ? writer.describe_fill() : "...");
  }
  if (filled > 0) log(LogLevel::Info, fmt::format("Filled in {}: {}", counted(filled, "missing input"), join(fills)));
  return x;
}

// Turns the codes of `cells` into the target's class numbers.
void number_classes(Categories& cells, const EncodedColumn& target, const Table& table) {
  std::vector<std::int32_t> indices = match_and_describe(cells, target);
  for (std::size_t i = 0; i < indices.size(); ++i) {
    if (indices[i] != kUnknownCategory) continue;
    if (!is_none(cells.names[i])) {
      reject("{}: line {}, column {}: expected one of the model's classes ({}), found {}", table.name(),
             cells.first_lines[i], shown(target.name), shown(target.categories), shown(cells.names[i]));
    }
    indices[i] = Categories::kMissing;
  }
  for (std::int32_t& code : cells.codes) code = code == Categories::kMissing ? code : indices[code];
}

}  // namespace
}  // namespace tables

std::int64_t TableEncoding::width() const {
  std::int64_t total = 0;
  for (const EncodedColumn& input : inputs) total += input.width();
  return total;
}

Array TableEncoding::encode_inputs(const Table& table) const {
  return tables::encode_rows(*this, table, tables::rows_with_targets(table, {}));
}

datasets::Examples TableEncoding::encode(const Table& table) const {
  if (targets.empty()) reject("{}: no target was named; give --target COLUMN", table.name());
  const std::vector<std::size_t> places = tables::locate(*this, targets, table);
  std::vector<tables::TargetCells> cells(targets.size());
  for (std::size_t i = 0; i < targets.size(); ++i) {
    if (task == Task::Regression) {
      cells[i].numbers = tables::numbers_less(table, places[i], targets[i].origin);
    } else {
      cells[i].classes =
          table.categories(places[i], {.not_missing = targets[i].categories, .apart = targets[i].categories});
      tables::number_classes(cells[i].classes, targets[i], table);
    }
  }
  const std::vector<std::int32_t> rows = tables::rows_with_targets(table, cells);
  if (const std::int64_t left_out = table.rows() - std::ssize(rows); left_out > 0) {
    log(LogLevel::Info, fmt::format("Left out {} with no target", tables::counted(left_out, "row")));
  }
  Array y = Array::uninitialized({std::ssize(rows), std::ssize(targets)});
  float* out = y.mutable_values().data();
  for (const std::int32_t row : rows) {
    for (const tables::TargetCells& target : cells) {
      *out++ = task == Task::Regression ? target.numbers[row] : static_cast<float>(target.classes.codes[row]);
    }
  }
  return {tables::encode_rows(*this, table, rows), task == Task::Multiclass ? y.reshape({-1}).astype(DType::Int32) : y};
}

}  // namespace kerata
