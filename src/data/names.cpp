#include "data/names.h"

#include <algorithm>
#include <array>
#include <utility>

namespace kerata {
namespace {

using datasets::Part;

constexpr auto kPartWords = std::to_array<std::pair<std::string_view, Part>>({{"train", Part::Train},
                                                                              {"training", Part::Train},
                                                                              {"val", Part::Validation},
                                                                              {"valid", Part::Validation},
                                                                              {"validate", Part::Validation},
                                                                              {"validation", Part::Validation},
                                                                              {"dev", Part::Validation},
                                                                              {"eval", Part::Validation},
                                                                              {"evaluation", Part::Validation},
                                                                              {"test", Part::Test},
                                                                              {"testing", Part::Test},
                                                                              {"holdout", Part::Test}});
constexpr auto kWordsForData =
    std::to_array<std::string_view>({"set", "data", "dataset", "images", "image", "imgs", "img", "split", "dir"});

bool is_word_for_data(std::string_view word) { return std::ranges::count(kWordsForData, word) > 0; }

}  // namespace

std::vector<std::string> data::words_in(std::string_view name) {
  const auto is_upper = [](char c) { return c >= 'A' && c <= 'Z'; };
  const auto is_lower = [](char c) { return (c >= 'a' && c <= 'z') || static_cast<unsigned char>(c) >= 0x80; };
  std::vector<std::string> words;
  char previous = ' ';
  for (const char c : name) {
    const char before = std::exchange(previous, c);
    if (!is_upper(c) && !is_lower(c)) continue;
    if (!is_upper(before) && (is_upper(c) || !is_lower(before))) words.emplace_back();
    words.back() += is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return words;
}

std::optional<Part> data::part_called(std::string_view word) {
  for (const auto& [start, part] : kPartWords) {
    if (word == start || (word.starts_with(start) && is_word_for_data(word.substr(start.size())))) return part;
  }
  return std::nullopt;
}

std::optional<datasets::PartName> datasets::part_in_name(std::string_view name) {
  std::optional<Part> part;
  int telling_words = 0;
  for (const std::string& word : data::words_in(name)) {
    if (const std::optional<Part> called = data::part_called(word)) part = called;
    telling_words += is_word_for_data(word) ? 0 : 1;
  }
  return part ? std::optional(PartName{*part, telling_words == 1}) : std::nullopt;
}

}  // namespace kerata
