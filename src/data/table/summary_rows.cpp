#include "data/table/summary_rows.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "core/format.h"
#include "data/table/column_totals.h"
#include "data/table/footer.h"

namespace kerata::tables {
namespace {

using RowSet = std::set<std::size_t>;

constexpr std::size_t kMostComparedColumns = 16;
constexpr std::size_t kMostRowsAtTheEnd = 6;  // A sum, a mean, and a few more statistics.
// Limits on the chance that a row of data would look so.
constexpr double kSure = 1e-6, kDoubtful = 1e-4;
constexpr double kChanceOfOddLabel = 1e-2;
constexpr auto kWordsForMean = std::to_array<std::string_view>(
    {"mean", "means", "average", "averages", "avg", "mittelwert", "durchschnitt", "moyenne", "promedio"});

bool is_word_for_mean(std::string_view cell) { return std::ranges::count(kWordsForMean, name_key(cell)) > 0; }

std::vector<std::span<const float>> compared_columns(const Body& body) {
  std::vector<std::span<const float>> columns;
  for (std::size_t i = 0; i < body.columns.size() && columns.size() < kMostComparedColumns; ++i) {
    const Column& column = body.columns[i];
    if (column.kind == ColumnKind::Number && body.values[i].problem.empty() && column.least != column.most)
      columns.emplace_back(body.values[i].numbers);
  }
  return columns;
}

class SummaryFinder {
 public:
  SummaryFinder(std::string_view text, std::string_view rows_text, const Layout& layout, const Body& body)
      : text_(text),
        rows_text_(rows_text),
        layout_(layout),
        body_(body),
        rows_(body.rows),
        columns_(compared_columns(body)) {}

  std::vector<std::int64_t> find(bool end_is_settled) {
    if (columns_.empty()) return {};
    for (const ColumnValues& column : body_.values) {
      if (column.cells && found_.empty()) find_subtotals(*column.cells, end_is_settled);
    }
    find_by_numbers(end_is_settled);
    return lines_of(found_);
  }

 private:
  // The rows that are called totals are judged together, since one of them may add up by chance.
  void find_subtotals(const Dictionary& labels, bool end_is_settled) {
    std::vector<bool> is_total;
    for (const Dictionary::Entry& entry : labels.entries()) is_total.push_back(speaks_of_a_total(entry.cell));
    if (std::ranges::count(is_total, true) == 0) return;

    RowSet called;
    std::size_t adding_up = 0, suspect = 0;
    double chance = 1;
    ColumnTotals all(columns_), group(columns_);
    for (std::size_t row = 0; row < rows_ - (end_is_settled ? 1 : 0); ++row) {
      if (!is_total[labels.codes()[row]]) {
        all.add(row);
        group.add(row);
        continue;
      }
      called.insert(row);
      Agreement agreement = group.compare(row);
      if (const Agreement grand = all.compare(row); !agreement.adds_up() && grand.adds_up()) agreement = grand;
      const bool is_subtotal = is_word_for_subtotal(labels.entries()[labels.codes()[row]].cell);
      adding_up += agreement.adds_up() ? 1 : 0;
      suspect += agreement.adds_up() || (is_subtotal && (agreement.towers || group.rows() == 0)) ? 1 : 0;
      // The sum of one row is no sign, since rows often repeat.
      if (agreement.adds_up() && group.rows() > 1)
        chance *= is_subtotal ? kSure : std::min(agreement.chance, std::pow(0.1, agreement.sums));
      group = ColumnTotals(columns_);
    }
    if (adding_up == called.size() && chance <= kDoubtful) {
      found_ = called;
    } else if (suspect * 2 > called.size() && (suspect > adding_up || chance <= kChanceOfOddLabel)) {
      reject_among_rows(*called.begin());
    }
  }

  void find_by_numbers(bool end_is_settled) {
    ColumnTotals above(columns_);
    std::optional<std::size_t> first_at_end;
    for (std::size_t row = 0; row < rows_; ++row) {
      if (found_.contains(row)) continue;
      if (row + kMostRowsAtTheEnd < rows_) {
        const Agreement agreement = above.is_towered_over_by(row) ? above.compare(row) : Agreement();
        if (agreement.sums > 0 && agreement.chance * (has_odd_label(row) ? kChanceOfOddLabel : 1) <= kSure)
          reject_among_rows(row);
      } else if (!end_is_settled) {
        const double chance = chance_of_data(row, above);
        if (chance <= kSure) {
          first_at_end = first_at_end.value_or(row);
          found_.insert(row);
          continue;
        }
        if (first_at_end || chance <= kDoubtful) {
          const std::vector<std::int64_t> lines = lines_of({first_at_end.value_or(row), rows_ - 1});
          reject_doubtful_footer(text_, lines.front(), lines.back());
        }
      }
      above.add(row);
    }
  }

  // For a row near the end. Means alone settle nothing: a designed experiment may end with its centre.
  double chance_of_data(std::size_t row, const ColumnTotals& above) const {
    if (above.rows() < 3) return 1;
    const Agreement agreement = above.compare(row);
    const bool is_called_mean = above.rows() >= 5 && is_labelled_as_mean(row);
    const bool is_odd = is_called_mean || has_odd_label(row);
    double chance = agreement.chance * (is_odd ? kChanceOfOddLabel : 1);
    if (!agreement.towers) chance *= kMostRowsAtTheEnd;  // Any of them could have been the one to agree.
    if (is_called_mean && agreement.numbers() > 0 && agreement.near_means == agreement.numbers())
      chance = std::min(chance * kChanceOfOddLabel, kDoubtful);
    const bool may_be_sure = agreement.others == 0 && (is_odd || agreement.sums > 0);
    return may_be_sure ? chance : std::max(chance, kDoubtful);
  }

  // An "Average" that is a grade comes again, or stands beside other text.
  bool is_labelled_as_mean(std::size_t row) const {
    bool is_labelled = false;
    for (const ColumnValues& column : body_.values) {
      if (!column.cells) continue;
      const Dictionary::Entry& entry = column.cells->entries()[column.cells->codes()[row]];
      if (entry.cell.empty() || is_value(entry.cell)) continue;
      if (entry.count > 1 || !is_word_for_mean(entry.cell)) return false;
      is_labelled = true;
    }
    return is_labelled;
  }

  // A gap in a full column, a word among numbers, or a new text where texts repeat.
  bool has_odd_label(std::size_t row) const {
    for (std::size_t i = 0; i < body_.columns.size(); ++i) {
      const Column& column = body_.columns[i];
      const ColumnValues& values = body_.values[i];
      const bool is_full = column.missing <= 2 || column.missing * 20 < body_.rows;
      if (!values.cells) {
        if (is_full && std::isnan(values.numbers[row])) return true;
        continue;
      }
      const Dictionary::Entry& entry = values.cells->entries()[values.cells->codes()[row]];
      const bool is_new = column.kind == ColumnKind::Text ? column.spellings * 4 <= body_.rows : !is_value(entry.cell);
      if (entry.cell.empty() ? is_full : entry.count == 1 && is_new) return true;
    }
    return false;
  }

  std::vector<std::int64_t> lines_of(const RowSet& rows) const {
    std::vector<std::int64_t> lines;
    BodyRows body(rows_text_, layout_);
    Cells cells;
    for (std::size_t row = 0; lines.size() < rows.size() && body.next(cells); ++row) {
      if (rows.contains(row)) lines.push_back(body.line());
    }
    return lines;
  }

  [[noreturn]] void reject_among_rows(std::size_t row) const {
    reject(
        "line {} may be a row or a subtotal of other rows; remove the subtotals, or give --skip-footer 0 to keep every "
        "row",
        lines_of({row})[0]);
  }

  std::string_view text_;
  std::string_view rows_text_;
  const Layout& layout_;
  const Body& body_;
  std::size_t rows_;
  std::vector<std::span<const float>> columns_;
  RowSet found_;
};

}  // namespace

std::vector<std::int64_t> find_summary_lines(std::string_view text, std::string_view rows_text, const Layout& layout,
                                             const Body& body, bool end_is_settled) {
  return SummaryFinder(text, rows_text, layout, body).find(end_is_settled);
}

}  // namespace kerata::tables
