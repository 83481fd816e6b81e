#include "data/table/sentences.h"
#include <map>
#include <set>
#include "core/format.h"
#include "data/table/spelling.h"
#include "data/text/unicode.h"

namespace kerata::tables {

namespace {

// In a sentence, a space follows each comma and semicolon.
bool has_several_cells(const std::string& line, bool is_long) {
  for (std::size_t at = 0; (at = line.find_first_of(",;|", at)) != line.npos; ++at) {
    if (!is_long || line[at + 1] != ' ') return true;
  }
  return false;
}

}  // namespace

std::vector<std::string> words_of(std::string_view text) {
  constexpr char32_t kFirstKana = 0x3040, kLastIdeograph = 0x9FFF;
  std::vector<std::string> words;
  bool is_within = false;
  for (const char32_t c : text::lower_case(text::without_accents(text::code_points(text)))) {
    if (c == U'\'' || c == U'\u2019') continue;
    const bool is_a_word = c >= kFirstKana && c <= kLastIdeograph;
    const bool parts = text::is_white_space(c) || text::is_punctuation(c) || text::is_unprintable(c);
    if (!parts && (!is_within || is_a_word)) words.emplace_back();
    if (!parts) words.back() += text::to_utf8({&c, 1});
    is_within = !parts && !is_a_word;
  }
  return words;
}

bool holds_sentences(const Table& table, std::size_t column) {
  constexpr std::size_t kLeastWords = 5, kSampled = 2000;
  const Column& found = table.columns()[column];
  if (found.kind != ColumnKind::Text || found.spellings * 2 <= table.rows() - found.missing) return false;
  const std::vector<std::string> texts = table.texts(column);
  std::size_t words = 0, cells = 0;
  for (std::size_t row = 0; row < texts.size(); row += 1 + texts.size() / kSampled) {
    const std::vector<std::string> own = words_of(texts[row]);
    // Addresses and codes have many parts too, but few of letters alone.
    words += std::ranges::count_if(
        own, [](const std::string& word) { return word.find_first_of("0123456789") == word.npos; });
    cells += own.empty() ? 0 : 1;
  }
  return cells > 0 && words >= kLeastWords * cells;
}

std::vector<std::string> frequent_words(const Table& table, std::size_t column, const std::vector<std::int32_t>& rows) {
  constexpr std::size_t kMostWords = 5000;
  const std::vector<std::string> texts = table.texts(column);
  std::map<std::string, std::int64_t> counts;
  for (const std::int32_t row : rows) {
    const std::vector<std::string> words = words_of(texts[row]);
    for (const std::string& word : std::set(words.begin(), words.end())) ++counts[word];
  }
  std::vector<std::string> words;
  for (const auto& [word, count] : counts) {
    if (count > 1) words.push_back(word);
  }
  std::ranges::stable_sort(words, std::greater(), [&](const std::string& word) { return counts.at(word); });
  words.resize(std::min(words.size(), kMostWords));
  std::ranges::sort(words);
  return words;
}

TableOptions for_sentences(std::string_view text, TableOptions options) {
  constexpr std::size_t kLongestName = 3;  // In words.
  const std::string first = tidy(text.substr(0, text.find_first_of("\r\n")));
  const std::size_t words = words_of(first).size();
  const bool is_tabbed = options.separator == "tab" || options.separator == "\t";
  if (text.find('\t') != text.npos || options.skip_rows.value_or(0) > 0) return options;
  if (!is_tabbed && (!options.separator.empty() || has_several_cells(first, words > kLongestName))) return options;
  options.separator = "tab";
  options.skip_rows = 0;
  options.skip_footer = options.skip_footer.value_or(0);
  if (options.header) return options;
  const bool is_known = !options.known_names.empty() && name_key(first) == name_key(options.known_names[0]);
  const std::u32string letters = text::code_points(first);
  const bool may_be_name = words > 0 && words <= kLongestName && text::is_letter(letters[0]) &&
                           letters.find_first_of(U".!?") == letters.npos;
  if (!is_known && may_be_name && first.find(' ') != first.npos) {
    reject("its first line, {}, may be a header or a row; give --header or --no-header", shown(first));
  }
  options.header = is_known || may_be_name;
  return options;
}

std::size_t column_to_tokenize(const Table& table, const EncodingOptions& options) {
  std::vector<std::size_t> found = table.select(options.text);
  std::vector<std::size_t> taken = table.select(options.target);
  std::ranges::copy(table.select(options.ignore), std::back_inserter(taken));
  const auto is_taken = [&](std::size_t column) { return std::ranges::count(taken, column) > 0; };
  if (std::ranges::any_of(found, is_taken)) reject("the column of --text is also in --target or --ignore");
  if (options.text.empty()) {
    for (std::size_t column = 0; column < table.columns().size(); ++column) {
      if (table.columns()[column].kind == ColumnKind::Text && !is_taken(column)) found.push_back(column);
    }
    const auto is_short = [&](std::size_t column) { return !holds_sentences(table, column); };
    if (!std::ranges::all_of(found, is_short)) std::erase_if(found, is_short);
  }
  if (found.size() == 1) return found.front();
  std::vector<std::string> names;
  names.reserve(found.size());
  for (const std::size_t column : found) names.push_back(table.columns()[column].name);
  reject("the model reads one column of text, and {} has {}; name it with --text", table.name(),
         names.empty() ? "none" : shown(names));
}

}  // namespace kerata::tables
