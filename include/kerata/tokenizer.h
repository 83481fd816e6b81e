#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kerata/array.h"

namespace kerata {

/// A Hugging Face `tokenizer.json`: WordPiece as BERT has it, or byte-level BPE as GPT-2 has. Any other kind is refused
/// by name. It is immutable, and cheap to copy.
class Tokenizer {
 public:
  static Tokenizer read(const std::filesystem::path& path);
  static Tokenizer parse(std::string json);

  /// The ids of UTF-8 text, between the special tokens that the model expects. Text is cut so that they are at most
  /// `max_length`. The file's own padding and truncation are not applied.
  std::vector<std::int32_t> encode(std::string_view text, std::optional<std::int64_t> max_length = {}) const;
  /// Byte-level ids may end within a character, and then so does the text.
  std::string decode(std::span<const std::int32_t> ids) const;
  std::optional<std::int32_t> id_of(const std::string& token) const;
  /// The largest id, plus one.
  std::int64_t size() const;
  /// What it was made from.
  const std::string& json() const;

  bool operator==(const Tokenizer& other) const { return json() == other.json(); }

 private:
  struct Parts;
  explicit Tokenizer(std::shared_ptr<const Parts> parts) : parts_(std::move(parts)) {}

  std::shared_ptr<const Parts> parts_;
};

/// How a model takes text.
struct TextEncoding {
  Tokenizer tokenizer;
  std::int64_t max_length = 512;
  std::int32_t pad_id = 0;

  /// Int32 of shape (texts, the longest's tokens), padded at the end. It warns of how many texts were cut.
  Array encode(const std::vector<std::string>& texts) const;

  bool operator==(const TextEncoding&) const = default;
};

}  // namespace kerata
