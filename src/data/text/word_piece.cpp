#include <algorithm>
#include <array>
#include <utility>
#include "core/format.h"
#include "data/text/token_model.h"
#include "data/text/unicode.h"

namespace kerata::text {
namespace {

// The blocks that BERT takes for Chinese, and splits into single characters.
bool is_ideograph(char32_t c) {
  constexpr std::array<std::pair<char32_t, char32_t>, 7> kBlocks{{{0x3400, 0x4DBF},
                                                                  {0x4E00, 0x9FFF},
                                                                  {0xF900, 0xFAFF},
                                                                  {0x20000, 0x2A6DF},
                                                                  {0x2A700, 0x2B81F},
                                                                  {0x2B920, 0x2CEAF},
                                                                  {0x2F800, 0x2FA1F}}};
  return std::ranges::any_of(kBlocks, [&](const auto& block) { return c >= block.first && c <= block.second; });
}

class WordPiece final : public TokenModel {
 public:
  WordPiece(const Config& normalizer, const Config& model, const Vocabulary& vocabulary)
      : vocabulary_(vocabulary),
        cleans_(flag_in(normalizer, "clean_text", true)),
        splits_ideographs_(flag_in(normalizer, "handle_chinese_chars", true)),
        lowers_(flag_in(normalizer, "lowercase", true)),
        strips_accents_(flag_in(normalizer, "strip_accents", lowers_)),
        unknown_(vocabulary.at(model.at("unk_token").as_string())),
        prefix_(model.at("continuing_subword_prefix").as_string()),
        longest_word_(model.at("max_input_chars_per_word").as_integer()) {
    constexpr std::int64_t kLongestWord = 1000;  // A word takes the square of its length in lookups.
    if (longest_word_ > kLongestWord) reject("max_input_chars_per_word is past the limit of {}", kLongestWord);
  }

  void encode(std::string_view utf8, Ids& ids) const override {
    const std::u32string text = normalized(code_points(utf8));
    for (auto start = text.begin(); start != text.end();) {
      const auto end =
          std::max(start + 1,
                   std::find_if(start, text.end(), [](char32_t c) { return is_white_space(c) || is_punctuation(c); }));
      if (!is_white_space(*start)) encode_word({start, end}, ids);
      start = end;
    }
  }

  void append_decoded(const std::string& token, std::string& text) const override {
    text += token.starts_with(prefix_) ? token.substr(prefix_.size()) : text.empty() ? token : " " + token;
  }

 private:
  std::u32string normalized(const std::u32string& given) const {
    std::u32string text;
    for (const char32_t c : given) {
      const bool is_layout = c == U'\t' || c == U'\n' || c == U'\r';
      if (cleans_ && !is_layout && (c == U'\uFFFD' || is_unprintable(c))) continue;
      text += splits_ideographs_ && is_ideograph(c) ? std::u32string{U' ', c, U' '} : std::u32string{c};
    }
    if (strips_accents_) text = without_accents(text);
    return lowers_ ? lower_case(text) : text;
  }

  // The longest known pieces, from the left. A word that has none at some place is unknown as a whole.
  void encode_word(std::u32string_view word, Ids& ids) const {
    const std::size_t before = ids.size();
    std::size_t start = 0;
    for (std::size_t end = word.size(); start < end && std::ssize(word) <= longest_word_;) {
      const auto found = vocabulary_.ids.find((start > 0 ? prefix_ : "") + to_utf8(word.substr(start, end - start)));
      if (found == vocabulary_.ids.end()) {
        --end;
        continue;
      }
      ids.push_back(found->second);
      start = std::exchange(end, word.size());
    }
    if (start == word.size()) return;
    ids.resize(before);
    ids.push_back(unknown_);
  }

  const Vocabulary& vocabulary_;
  bool cleans_, splits_ideographs_, lowers_, strips_accents_;
  std::int32_t unknown_;
  std::string prefix_;
  std::int64_t longest_word_;
};

}  // namespace

std::unique_ptr<TokenModel> make_word_piece(const Config& file, const Vocabulary& vocabulary) {
  expect_stage(file, "pre_tokenizer", "BertPreTokenizer");
  return std::make_unique<WordPiece>(expect_stage(file, "normalizer", "BertNormalizer"), file.at("model"), vocabulary);
}

}  // namespace kerata::text
