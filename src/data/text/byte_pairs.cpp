#include <algorithm>
#include <array>
#include <map>
#include <queue>
#include "core/format.h"
#include "data/text/token_model.h"
#include "data/text/unicode.h"

namespace kerata::text {
namespace {

// The vocabulary spells each byte as a visible character: its own if it has one, and else the next from U+0100 on.
std::u32string byte_spellings() {
  std::u32string spellings;
  for (char32_t byte = 0, spare = 0x100; byte < 0x100; ++byte) {
    const bool is_visible = (byte > U' ' && byte <= U'~') || (byte > 0xA0 && byte != 0xAD);
    spellings += is_visible ? byte : spare++;
  }
  return spellings;
}

enum class Kind { Letter, Number, Space, Other };

Kind kind_of(char32_t c) {
  return is_letter(c) ? Kind::Letter : is_number(c) ? Kind::Number : is_white_space(c) ? Kind::Space : Kind::Other;
}

// The length of the first word, by GPT-2's rule: a contraction, or a run of one kind with the space before it.
std::size_t first_word(std::u32string_view text) {
  for (const std::u32string_view contraction : {U"'s", U"'t", U"'re", U"'ve", U"'m", U"'ll", U"'d"}) {
    if (text.starts_with(contraction)) return contraction.size();
  }
  const std::size_t start = text.size() > 1 && text[0] == U' ' ? 1 : 0;
  const Kind kind = kind_of(text[start]);
  const std::size_t end =
      std::find_if(text.begin() + start, text.end(), [&](char32_t c) { return kind_of(c) != kind; }) - text.begin();
  return kind == Kind::Space && end > 1 && end < text.size() ? end - 1 : end;
}

class BytePairs final : public TokenModel {
 public:
  BytePairs(const Config& splitter, const Config& model, const Vocabulary& vocabulary)
      : adds_space_(flag_in(splitter, "add_prefix_space")) {
    if (!flag_in(splitter, "use_regex", true)) reject("Kerata lacks a ByteLevel without use_regex");
    for (const char* key : {"dropout", "continuing_subword_prefix", "end_of_word_suffix", "ignore_merges"}) {
      const Config& value = member_of(model, key);
      if (!value.is_null() && value != Config("") && value != Config(false)) reject("Kerata lacks BPE with {}", key);
    }
    for (std::size_t byte = 0; byte < spellings_.size(); ++byte)
      byte_ids_[byte] = vocabulary.at(to_utf8(spellings_.substr(byte, 1)));
    for (std::int32_t rank = 0; const Config& merge : model.at("merges").as_list()) {
      const auto [left, right] = sides_of(merge);
      merges_[{vocabulary.at(left), vocabulary.at(right)}] = {rank++, vocabulary.at(left + right)};
    }
  }

  void encode(std::string_view utf8, Ids& ids) const override {
    const std::u32string text = (adds_space_ && !utf8.starts_with(' ') ? U" " : U"") + code_points(utf8);
    for (std::u32string_view rest = text; !rest.empty();) {
      const std::size_t size = first_word(rest);
      encode_word(to_utf8(rest.substr(0, size)), ids);
      rest.remove_prefix(size);
    }
  }

  void append_decoded(const std::string& token, std::string& text) const override {
    for (const char32_t c : code_points(token)) {
      const std::size_t byte = spellings_.find(c);
      text += byte != std::u32string::npos ? std::string(1, static_cast<char>(byte)) : to_utf8({&c, 1});
    }
  }

 private:
  struct Merge {
    std::int32_t rank, id;
  };
  struct Piece {
    std::int32_t id;  // -1 once it is merged into the one before.
    std::ptrdiff_t before, after;
  };

  static std::pair<std::string, std::string> sides_of(const Config& merge) {
    if (merge.is_list() && merge.as_list().size() == 2)
      return {merge.as_list()[0].as_string(), merge.as_list()[1].as_string()};
    const std::string& both = merge.as_string();
    const std::size_t space = both.find(' ');
    if (space == std::string::npos) reject("expected two tokens in each merge, found {}", merge.dump());
    return {both.substr(0, space), both.substr(space + 1)};
  }

  // Merges the pair of the lowest rank again and again. A queue keeps a very long word from taking quadratic time.
  void encode_word(const std::string& word, Ids& ids) const {
    std::vector<Piece> pieces;
    pieces.reserve(word.size());
    for (std::ptrdiff_t i = 0; i < std::ssize(word); ++i)
      pieces.push_back({byte_ids_[static_cast<unsigned char>(word[i])], i - 1, i + 1});
    const auto merge_at = [&](std::ptrdiff_t left) -> const Merge* {
      if (left < 0 || pieces[left].after == std::ssize(pieces)) return nullptr;
      const auto found = merges_.find({pieces[left].id, pieces[pieces[left].after].id});
      return found != merges_.end() ? &found->second : nullptr;
    };
    using Candidate = std::pair<std::int32_t, std::ptrdiff_t>;
    std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> candidates;
    const auto consider = [&](std::ptrdiff_t left) {
      if (const Merge* merge = merge_at(left)) candidates.emplace(merge->rank, left);
    };
    for (std::ptrdiff_t left = 0; left < std::ssize(pieces); ++left) consider(left);
    while (!candidates.empty()) {
      const auto [rank, left] = candidates.top();
      candidates.pop();
      const Merge* merge = merge_at(left);
      if (merge == nullptr || merge->rank != rank) continue;
      Piece& right = pieces[pieces[left].after];
      pieces[left] = {merge->id, pieces[left].before, right.after};
      right.id = -1;
      if (right.after < std::ssize(pieces)) pieces[right.after].before = left;
      consider(pieces[left].before);
      consider(left);
    }
    for (const Piece& piece : pieces) {
      if (piece.id >= 0) ids.push_back(piece.id);
    }
  }

  bool adds_space_;
  std::u32string spellings_ = byte_spellings();
  std::array<std::int32_t, 256> byte_ids_{};
  std::map<std::pair<std::int32_t, std::int32_t>, Merge> merges_;
};

}  // namespace

std::unique_ptr<TokenModel> make_byte_pairs(const Config& file, const Vocabulary& vocabulary) {
  expect_stage(file, "normalizer", "");
  return std::make_unique<BytePairs>(expect_stage(file, "pre_tokenizer", "ByteLevel"), file.at("model"), vocabulary);
}

}  // namespace kerata::text
