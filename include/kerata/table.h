#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace kerata {

/// How a table was saved. Whatever is left unset is worked out from the file.
/// Messages name each option as the command line spells it, such as `--skip-rows`.
struct TableOptions {
  std::string separator{};                    ///< One character, or "comma", "semicolon", "tab" or "spaces".
  std::string decimal{};                      ///< "." or ",", or "point" or "comma".
  std::string encoding{};                     ///< A name that iconv knows. By default UTF-8.
  std::string date_order{};                   ///< "dmy" or "mdy", for dates such as 01/02/2024.
  std::optional<bool> header{};               ///< Whether a row names the columns.
  std::optional<std::int64_t> skip_rows{};    ///< The lines above the header, or above the first row if there is none.
  std::vector<std::string> missing{};         ///< More spellings of a missing value, such as "-999".
  std::vector<std::string> known_names{};     ///< A row near the top that holds all of these is the header.
  std::optional<std::int64_t> skip_footer{};  ///< The lines below the last row, not counting blank ones at the end.
  bool skip_totals = false;      ///< Whether a last row called "Total" goes, and no other, whatever adds up.
  bool keep_empty_rows = false;  ///< Whether a row of empty cells above the last row stays, as for predicting.
  /// Whether a column is known to hold sentences. Spaces then separate nothing, and a lone column has a header only if
  /// its first line is one word, or a known name.
  bool has_sentences = false;
};

enum class ColumnKind { Empty, Number, Date, Text };
/// How a column's numbers are written.
enum class Unit { Plain, Percent, Date };

/// What was found in one column of a `Table`.
struct Column {
  std::string name;  ///< "column 3", counted from 0, where the file gives none.
  ColumnKind kind = ColumnKind::Empty;
  std::int64_t missing = 0;    ///< How many of its cells are missing.
  std::int64_t spellings = 0;  ///< For text: how many different cells there are.
  double least = 0;            ///< For numbers and dates, before they are rounded to float32.
  double most = 0;             ///< Likewise.
  Unit unit = Unit::Plain;
};

/// A column as text. Cells that differ only in spelling, such as "Gold" and "gold " or "12" and "12.0", share a name.
struct Categories {
  static constexpr std::int32_t kMissing = -1;

  /// A spelling that was taken for a missing value.
  struct Marker {
    std::string text;
    std::int64_t first_line = 0;
    bool may_be_a_value = false;  ///< As "NA" may be North America, where the rest of the table does not settle it.
  };

  std::vector<std::string> names;
  std::vector<std::int64_t> first_lines;  ///< Where in the file each name first stands.
  std::vector<std::int32_t> codes;        ///< For each row, an index into `names`, or `kMissing`.
  std::vector<Marker> markers{};
  std::vector<std::pair<std::string, std::int32_t>> respelled{};  ///< Each other spelling of a name, with its code.
};

struct CategoryOptions {
  std::vector<std::string> not_missing{};  ///< Cells such as "NA" that are names here.
  bool numbers_by_value = false;           ///< Whether "1.1", "1.10" and "01.1" are one number, and not three codes.
  std::vector<std::string> apart{};        ///< Names that stay apart, even if they differ only in case.
};

/// A CSV file or one of its kin, as people save them. It is immutable, and cheap to copy.
class Table {
 public:
  /// Reads a file, which may be gzipped. Throws an `InputError` that names the file, the line and the cause.
  static Table read(const std::filesystem::path& path, const TableOptions& options = {});
  /// The same for a file's bytes. `name` is what messages call it.
  static Table parse(std::string bytes, const TableOptions& options = {}, std::string name = "the table");

  const std::string& name() const;
  std::int64_t rows() const;
  const std::vector<Column>& columns() const;
  bool has_header() const;
  /// What the cells or the options showed: "." or ",", and "dmy", "mdy" or nothing.
  std::string decimal() const;
  std::string date_order() const;

  /// The column of that name. Failing an exact match, case, spaces and punctuation do not count.
  std::optional<std::size_t> find(std::string_view name) const;
  /// The columns that these stand for. Each is a name, a number from 0, a negative number that counts from the end,
  /// or several of those with commas between them. Throws if one is not there.
  std::vector<std::size_t> select(const std::vector<std::string>& columns) const;

  /// One number a row, with NaN for a missing one. A date is its day number in a spreadsheet: 2024-01-15 is 45306.
  /// Throws if a cell is no number or is ambiguous, so a column that nobody asks for never stops a table.
  std::span<const float> numbers(std::size_t column) const;
  /// The same less `origin`, which is taken off before they are rounded. That keeps large numbers apart that are close.
  std::vector<float> numbers_from(std::size_t column, double origin) const;
  /// The column as text, whatever its kind.
  Categories categories(std::size_t column, const CategoryOptions& options = {}) const;

  /// The column's cells as they were typed, but for the spaces and quotes around them.
  std::vector<std::string> texts(std::size_t column) const;

  /// What was understood, in a few lines: the form, the lines left out, and the columns' kinds and missing values.
  std::string describe() const;

 private:
  struct Contents;

  explicit Table(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}

  std::shared_ptr<const Contents> contents_;
};

}  // namespace kerata
