#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <algorithm>
#include <span>
#include <type_traits>
#include <variant>
#include "kerata/config.h"
#include "kerata/datasets.h"
#include "kerata/table.h"
#include "kerata/tokenizer.h"

namespace kerata {

/// What a model predicts.
enum class Task {
  Regression,  ///< A number for each target.
  Binary,      ///< For each target, the probability of the second of its two classes.
  Multiclass,  ///< For one target, the probability of each class.
};

/// "regression", "binary" or "multiclass", and back.
std::string_view to_string(Task task);
Task task_from_string(std::string_view name);

/// Columns are given as for `Table::select`.
struct EncodingOptions {
  std::vector<std::string> target{};
  std::vector<std::string> ignore{};
  std::vector<std::string> categorical{};  ///< Inputs that become categories, whatever they hold.
  std::optional<Task> task{};              ///< By default the targets decide.
  std::vector<std::string> numeric{};      ///< Columns that stay as they are, even if they look like identifiers.
  bool keep_all_numbers = false;           ///< The same for every column, as a model of a given width needs it.
  std::vector<std::string> classes{};  ///< A lone target's classes, in the order of their labels. By default sorted.
  std::vector<std::string> not_missing{};  ///< Cells such as "NA" that are a class or a category in a column of text.
  bool numbers_by_value = false;           ///< Whether "1.1", "1.10" and "01.1" are one category, and not three.
  bool ignore_case = false;                ///< Whether even genotypes such as "BbCc" and "bbcc" are one.
  /// Columns to take by their words. By default those of sentences are, which have five words or more on average.
  std::vector<std::string> text{};
  /// If set, the only input is the column of text, as this makes it ids.
  std::optional<TextEncoding> tokens{};
};

/// How one column becomes numbers.
struct EncodedColumn {
  std::string name;
  std::int64_t position = 0;  ///< In the table that it was learned from.
  /// An input's categories, of which "" stands for a missing value, or a target's classes. Empty for numbers.
  std::vector<std::string> categories{};
  /// What a missing input becomes: a number, or an index into `categories`.
  float fill = 0;
  /// Is taken off the numbers. Not 0 only where they lie too close together for float32, as timestamps may.
  double origin = 0;
  std::optional<Unit> unit{};        ///< That of an input's numbers, if it is known.
  std::vector<std::string> words{};  ///< Of a column of sentences: each is an input, which is 1 where it occurs.

  /// How many of a model's inputs the column feeds.
  std::int64_t width() const { return std::max<std::int64_t>(std::ssize(categories) + std::ssize(words), 1); }
  bool operator==(const EncodedColumn&) const = default;
};

/// One cell of a raw row: text as a table would hold it, or a number. Empty text and NaN are missing values.
struct NamedCell {
  std::string column;
  std::variant<std::string, double> value;

  NamedCell(std::string column, std::string text) : column(std::move(column)), value(std::move(text)) {}
  NamedCell(std::string column, const char* text) : NamedCell(std::move(column), std::string(text)) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  NamedCell(std::string column, Number number) : column(std::move(column)), value(static_cast<double>(number)) {}
};

/// A model's outputs for one row, in the table's terms.
struct RowPrediction {
  /// For each target a number in its own unit, or the probability of its second class. For `Multiclass`, the
  /// probability of each class.
  std::vector<double> values;
  std::vector<std::string> classes{};  ///< The likeliest of each target, unless those are numbers.
};

/// What is learned from one table, so that any other with the same columns becomes the same numbers.
/// Its functions log what they fill in and leave out.
struct TableEncoding {
  std::vector<EncodedColumn> inputs;
  std::vector<EncodedColumn> targets;
  Task task = Task::Regression;
  std::int64_t table_columns = 0;  ///< Unused ones included.
  bool has_names = false;          ///< If this or the other table has no header, columns are matched by position.
  std::string decimal = ".";       ///< That of the table that it was learned from, for `encode_row`.
  std::string date_order{};        ///< Likewise.
  /// If set, the one input is text, and a row becomes int32 ids, of which there may be any number.
  std::optional<TextEncoding> tokens{};

  /// Learns from the rows that have their targets.
  static TableEncoding learn(const Table& table, const EncodingOptions& options);

  /// How many numbers a row becomes.
  std::int64_t width() const;
  /// Float32 of shape (rows, width()), for every row. Numbers count from their `origin`, and categories are one-hot.
  Array encode_inputs(const Table& table) const;
  /// The same for one row, whose cells may come in any order and include other columns. Of `options`, only `decimal`,
  /// `date_order` and `missing` count.
  Array encode_row(const std::vector<NamedCell>& cells, const TableOptions& options = {}) const;
  /// The rows that have their targets. `y` is int32 class numbers for `Multiclass`, else float32 (rows, targets),
  /// which count from their `origin`.
  datasets::Examples encode(const Table& table) const;
  /// What a model's outputs for one row mean.
  RowPrediction interpret(std::span<const float> outputs, bool from_logits = false) const;
  /// A model's outputs as a CSV file: a header, then a line a row, with the targets' names and the classes' names.
  std::string to_csv(const Array& predictions, bool from_logits = false) const;
  /// The inputs and the targets, in a few lines.
  std::string describe() const;

  /// The form that is saved. It has a version, and reading throws if that is newer than this library's.
  Config to_config() const;
  static TableEncoding from_config(const Config& config);

  bool operator==(const TableEncoding&) const = default;
};

/// If the rows are sorted by their target, as published tables often are, returns them with each class spread evenly
/// from the first row to the last. The rows that `validation_split` takes from the end are then a fair sample.
std::optional<datasets::Examples> spread_sorted_classes(const datasets::Examples& examples);

/// The text as one cell of a CSV file, which a spreadsheet will not take for a formula.
std::string csv_cell(std::string text);

}  // namespace kerata
