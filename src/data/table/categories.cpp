#include "data/table/categories.h"

#include <algorithm>
#include <unordered_map>

namespace kerata::tables {
namespace {

// Tells what a spelling of a missing value means in one column.
class MarkerMeanings {
 public:
  MarkerMeanings(const Dictionary& cells, ColumnKind kind, const Body& body, const MissingValues& missing,
                 const CategoryOptions& options)
      : cells_(cells), is_text_(kind == ColumnKind::Text), body_(body), missing_(missing) {
    for (const std::string& name : options.not_missing) {
      if (!name.empty() && missing.contains(name)) names_.insert(category_key(name));
    }
  }

  bool is_a_name(const std::string& marker) const {
    if (missing_.was_given(marker)) return false;
    if (names_.contains(category_key(marker))) return true;
    if (!is_text_) return false;
    const auto is_plus = [](const Dictionary::Entry& entry) { return entry.cell == "+" || entry.cell == "'+"; };
    if (marker == "-" || marker == "--") return std::ranges::any_of(cells_.entries(), is_plus);
    return equal_ignoring_case(marker, "none") && !is_among_numbers(marker);
  }

  // Columns of numbers show how the table spells a missing value, but among "DE" and "FR" an "NA" is still in doubt.
  bool is_in_doubt(const std::string& marker) const {
    if (!is_text_ || missing_.was_given(marker)) return false;
    if (equal_ignoring_case(marker, "none")) return true;
    if (marker == "." || marker == "?")
      return has_other_punctuation() || (is_frequent(marker) && !is_among_numbers(marker));
    // Databases write it in capitals.
    if (marker == "NULL") return is_frequent(marker) && !is_among_numbers(marker);
    if (equal_ignoring_case(marker, "null")) return is_frequent(marker) || !is_among_numbers(marker);
    if (!may_be_a_name(marker)) return false;
    return !is_among_numbers(marker) || (marker.size() == 2 && has_code_like(marker));
  }

 private:
  bool is_among_numbers(std::string_view marker) const { return body_.markers_among_numbers.contains(marker); }

  // As a class would be.
  bool is_frequent(std::string_view marker) const {
    const auto entry = std::ranges::find(cells_.entries(), marker, &Dictionary::Entry::cell);
    return entry != cells_.entries().end() && entry->count >= 5 && entry->count * 5 >= body_.rows;
  }

  // Beside "+" and "-", a "?" is a result that is not known.
  bool has_other_punctuation() const {
    return std::ranges::any_of(cells_.entries(), [](const Dictionary::Entry& entry) {
      return entry.cell.size() == 1 && entry.cell.find_first_of("!,;:") == 0;
    });
  }

  bool has_code_like(std::string_view marker) const {
    const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
    return std::ranges::any_of(cells_.entries(), [&](const Dictionary::Entry& entry) {
      return entry.cell != marker && entry.cell != "NO" &&
             std::ranges::equal(entry.cell, marker, {}, is_capital, is_capital) && is_capital(marker[0]);
    });
  }

  const Dictionary& cells_;
  bool is_text_;
  const Body& body_;
  const MissingValues& missing_;
  std::set<std::string> names_;
};

// The keys that several of the names share.
std::set<std::string> shared_keys(const std::vector<std::string>& names) {
  std::set<std::string> keys, shared;
  for (const std::string& name : names) {
    if (!keys.insert(category_key(name)).second) shared.insert(category_key(name));
  }
  return shared;
}

}  // namespace

Categories categories_of(const Dictionary& cells, ColumnKind kind, const Body& body, const MissingValues& missing,
                         const CategoryOptions& options) {
  const MarkerMeanings markers(cells, kind, body, missing, options);
  const std::set<std::string> exact_keys = shared_keys(options.apart);
  Categories categories;
  std::unordered_map<std::string, std::int32_t> codes;
  std::vector<std::int32_t> recoded;
  for (const Dictionary::Entry& entry : cells.entries()) {
    std::string name = tidy(entry.cell);
    if (missing.contains(name) && !markers.is_a_name(name)) {
      recoded.push_back(Categories::kMissing);
      categories.markers.push_back({name, entry.first_line, markers.is_in_doubt(name)});
      continue;
    }
    std::string key = options.numbers_by_value ? value_key(name) : category_key(name);
    // "5.0" and "5,0" are called "5".
    if (const auto number = read_plain_number(name); number && number->mark != 0) name = key;
    if (exact_keys.contains(key)) key = name;
    const auto [found, is_new] = codes.emplace(std::move(key), std::ssize(categories.names));
    recoded.push_back(found->second);
    if (is_new) {
      categories.names.push_back(std::move(name));
      categories.first_lines.push_back(entry.first_line);
    } else if (name != categories.names[found->second]) {
      categories.respelled.emplace_back(std::move(name), found->second);
    }
  }
  categories.codes.reserve(cells.codes().size());
  for (const std::int32_t code : cells.codes()) categories.codes.push_back(recoded[code]);
  return categories;
}

}  // namespace kerata::tables
