#include "data/table/sample.h"

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <utility>

#include "core/format.h"
#include "data/table/values.h"

namespace kerata::tables {
namespace {

constexpr std::size_t kSampleRecords = 300;
constexpr std::size_t kLeastSampleRecords = 8;
constexpr std::size_t kSampleBytes = std::size_t{256} << 10;

struct SeparatorFit {
  double evenness = 0;   // The share of records that have the usual width.
  double cleanness = 0;  // The share of cells that are values, less the share that hold what may be the real separator.
  double packing = 0;    // The share of records with a cell that is several numbers.
};

bool is_several_numbers(std::string_view cell) {
  if (cell.find(' ') == cell.npos || is_value(cell)) return false;
  const auto is_number = [](const auto& word) { return read_plain_number({word.begin(), word.end()}).has_value(); };
  return std::ranges::count_if(std::views::split(cell, ' '), is_number) > 1;
}

std::optional<SeparatorFit> fit_of(std::string_view text, Separator separator, Position start) {
  Sample sample = take_sample(text, separator, start);
  std::erase_if(sample, [](const SampledRecord& record) { return record.comment; });
  const auto split = std::ranges::count_if(sample, [](const SampledRecord& record) { return record.cells.size() > 1; });
  if (split == 0 || (split * 2 <= std::ssize(sample) && sample.back().cells.size() == 1)) return std::nullopt;

  const std::size_t width = usual_width(sample);
  double even = 0, clean = 0, cells = 0, packed = 0;
  for (const SampledRecord& record : sample) {
    if (record.cells.size() != width) continue;
    ++even;
    packed += std::ranges::any_of(record.cells, is_several_numbers) ? 1 : 0;
    for (const std::string_view cell : record.cells) {
      if (cell.empty()) continue;
      ++cells;
      if (read_plain_number(cell) || is_value(cell)) {
        ++clean;
      } else if (cell.find_first_of(",;|\t") != cell.npos && (cell.data() == text.data() || cell.data()[-1] != '"')) {
        --clean;
      }
    }
  }
  return SeparatorFit{even / static_cast<double>(sample.size()), clean / cells, packed / even};
}

}  // namespace

std::size_t count_filled(const Cells& cells) { return cells.size() - std::ranges::count(cells, std::string_view()); }

bool is_comment(const Cells& cells, Separator separator) {
  if (!separator.has_comments) return false;
  return cells[0].starts_with("# ") || cells[0].starts_with("## ") || cells[0].starts_with("```") ||
         (separator.mark == ' ' && (cells[0] == "#" || cells[0] == "##"));
}

Sample take_sample(std::string_view text, Separator separator, Position start) {
  Sample sample;
  Records records(text, separator, start);
  std::size_t rows = 0;
  std::size_t bytes = 0;
  bool blank = false;
  try {
    for (Cells cells; rows < kSampleRecords && (bytes < kSampleBytes || sample.size() < kLeastSampleRecords);) {
      const Position from = records.position();
      if (!records.next(cells)) break;
      if (count_filled(cells) == 0) {
        blank = true;
        continue;
      }
      sample.push_back({cells, from, records.position(), is_comment(cells, separator), std::exchange(blank, false)});
      rows += sample.back().comment ? 0 : 1;
      bytes += records.position().offset - from.offset;
    }
  } catch (const InputError&) {
    return sample;  // The separator may be wrong. If it is right, reading the rows meets the same error.
  }
  return sample;
}

std::size_t usual_width(const Sample& sample) {
  std::map<std::size_t, int> counts;
  std::size_t usual = 1;
  for (const SampledRecord& record : sample) {
    const std::size_t width = record.cells.size();
    if (!record.comment && width > 1 && ++counts[width] >= counts[usual]) usual = width;
  }
  return usual;
}

Separator guess_separator(std::string_view text, Position start) {
  Separator best{'\n'};
  double best_score = -2;
  SeparatorFit tabs;
  for (const Separator separator : {Separator{'\t'}, {';'}, {','}, {'|'}, {' '}, {' ', true}}) {
    const std::optional<SeparatorFit> fit = fit_of(text, separator, start);
    if (!fit) continue;
    if (separator.mark == '\t') tabs = *fit;
    // Spaces also split at the tabs, and lose the empty cells. They win only where tabs leave numbers together.
    if (separator.mark == ' ' && tabs.evenness >= 0.75 && (tabs.packing < 0.75 || fit->evenness < tabs.evenness))
      continue;
    if (const double score = fit->evenness + fit->cleanness; score > best_score) {
      best = separator;
      best_score = score;
    }
  }
  return best;
}

Separator separator_named(const std::string& name) {
  if (name == "comma") return {','};
  if (name == "semicolon") return {';'};
  if (name == "tab" || name == "\\t") return {'\t'};
  if (name == "spaces" || name == "space") return {' '};
  if (name.size() != 1 || name.find_first_of("\"\r\n") == 0 || static_cast<unsigned char>(name[0]) >= 0x80) {
    reject("--separator: expected one character, or comma, semicolon, tab or spaces, found \"{}\"", name);
  }
  return {name[0]};
}

std::string describe(Separator separator) {
  switch (separator.mark) {
    case ',': return "separated by commas";
    case ';': return "separated by semicolons";
    case '\t': return "separated by tabs";
    case ' ': return separator.wide ? "separated by two or more spaces" : "separated by spaces";
    case '\n': return "with no separator";
    default: return fmt::format("separated by \"{}\"", separator.mark);
  }
}

}  // namespace kerata::tables
