#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "data/table/dictionary.h"
#include "data/table/layout.h"
#include "data/table/values.h"
#include "kerata/table.h"

namespace kerata::tables {

struct ColumnValues {
  std::vector<float> numbers;
  std::string problem;                // If not empty, why the column cannot be had as numbers.
  std::vector<double> exact_by_code;  // For the entries of `cells`.
  std::optional<Dictionary> cells;    // Unless all of them are plain numbers.
};

struct Body {
  std::int64_t rows = 0;
  std::vector<Column> columns;
  std::vector<ColumnValues> values;
  bool decimal_commas = false;
  std::string date_order;
  std::set<std::string_view> markers_among_numbers;  // Such as "NA", which in text may also be a category.
  std::vector<std::string> notes;
};

Body read_body(std::string_view text, const Layout& layout, const TableOptions& options, const MissingValues& missing);

// Reads the rows again, for the cells of these columns.
std::vector<Dictionary> read_cells(std::string_view text, const Layout& layout,
                                   const std::vector<std::size_t>& columns);

// Which of the two conventions of `Readings` some cell is valid under alone.
struct Evidence {
  bool first = false;
  bool second = false;

  bool decides() const { return first != second; }
  void add(const Evidence& other) { *this = {first || other.first, second || other.second}; }
};

// How numbers are written (point first) and dates (day first).
struct Conventions {
  Evidence numbers;
  Evidence dates;
};

// Finds the kind of a column whose cells are not all plain numbers, and then its values.
class ColumnReader {
 public:
  // `forced` is what the options say: no cell is read the other way.
  ColumnReader(Column& column, ColumnValues& values, const Conventions& forced, const MissingValues& missing);

  const Conventions& evidence() const { return evidence_; }
  // Ambiguous cells follow the rest of their column, or else `table`. `first_line` is that of a first row that may be
  // a header, or 0.
  void read_values(const Conventions& table, std::int64_t first_line);

 private:
  Readings read(std::string_view cell, ColumnKind kind) const;
  std::string problem_with(const Dictionary::Entry& entry, const Readings& readings, std::int64_t first_line) const;

  Column& column_;
  ColumnValues& values_;
  Conventions forced_;
  const MissingValues& missing_;
  Conventions evidence_;
};

}  // namespace kerata::tables
