#pragma once

#include <memory>
#include <span>
#include <unordered_map>
#include <vector>
#include "kerata/config.h"

namespace kerata::text {

using Ids = std::vector<std::int32_t>;

struct Vocabulary {
  std::unordered_map<std::string, std::int32_t> ids;
  std::vector<std::string> tokens;  // By id. Empty where there is none.

  void add(const std::string& token, const Config& id);
  // Throws an InputError if it lacks the token.
  std::int32_t at(const std::string& token) const;
};

// Turns text that holds no special token into ids.
class TokenModel {
 public:
  virtual ~TokenModel() = default;
  virtual void encode(std::string_view utf8, Ids& ids) const = 0;
  virtual void append_decoded(const std::string& token, std::string& text) const = 0;
};

// `file` is all of tokenizer.json. The model keeps a reference to `vocabulary`.
std::unique_ptr<TokenModel> make_word_piece(const Config& file, const Vocabulary& vocabulary);
std::unique_ptr<TokenModel> make_byte_pairs(const Config& file, const Vocabulary& vocabulary);

// The member, or null if there is none.
const Config& member_of(const Config& object, std::string_view key);
bool flag_in(const Config& object, std::string_view key, bool otherwise = false);
// Throws an InputError unless the file's `stage` is of this type, which is empty for none.
const Config& expect_stage(const Config& file, std::string_view stage, std::string_view type);

}  // namespace kerata::text
