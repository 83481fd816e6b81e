#include "kerata/tokenizer.h"
#include <algorithm>
#include <array>
#include "core/file.h"
#include "core/format.h"
#include "data/text/token_model.h"

namespace kerata {

namespace {

constexpr std::size_t kMostTokenizerBytes = 10 << 20;  // So that a model file's JSON can hold it.

}  // namespace

struct Tokenizer::Parts {
  explicit Parts(std::string text) : json(std::move(text)) {
    if (json.size() > kMostTokenizerBytes) reject("it is past the limit of {} MiB", kMostTokenizerBytes >> 20);
    const Config file = Config::parse(json);
    const Config& described = file.at("model");
    const Config& named = text::member_of(described, "type");  // The oldest files do not say.
    const std::string type = !named.is_null()                      ? named.as_string()
                             : described.find("merges") != nullptr ? "BPE"
                                                                   : "WordPiece";
    if (type != "BPE" && type != "WordPiece")
      reject("its model is {}, but Kerata has WordPiece and byte-level BPE", type);
    for (const auto& [token, id] : described.at("vocab").as_object()) vocabulary.add(token, id);
    model = (type == "BPE" ? text::make_byte_pairs : text::make_word_piece)(file, vocabulary);
    if (const Config& listed = text::member_of(file, "added_tokens"); !listed.is_null()) {
      for (const Config& token : listed.as_list()) add(token, type == "WordPiece");
    }
    for (auto& tokens : added) std::ranges::stable_sort(tokens, std::greater(), &std::string::size);
    if (const Config& processor = text::member_of(file, "post_processor"); !processor.is_null()) read_frame(processor);
  }

  void add(const Config& token, bool has_normalizer) {
    const std::string& content = token.at("content").as_string();
    for (const char* key : {"single_word", "lstrip", "rstrip", "normalized"}) {
      if (!text::flag_in(token, key) || (key == std::string_view("normalized") && !has_normalizer)) continue;
      reject("Kerata lacks added tokens with {}, as {} is", key, token.at("content").dump());
    }
    if (content.empty()) reject("an added token is empty");
    vocabulary.add(content, token.at("id"));
    added[static_cast<unsigned char>(content[0])].push_back(content);
  }

  void read_frame(const Config& processor) {
    const std::string& type = processor.at("type").as_string();
    if (type == "ByteLevel") return;
    const auto id_of = [&](const Config& token) { return vocabulary.at(token.as_string()); };
    if (type == "BertProcessing") {
      for (const auto& [key, side] : {std::pair{"cls", &before}, {"sep", &after}}) {
        if (processor.at(key).as_list().empty()) reject("its {} token is missing", key);
        side->push_back(id_of(processor.at(key).as_list()[0]));
      }
      return;
    }
    if (type != "TemplateProcessing") reject("Kerata lacks its post_processor, {}", type);
    text::Ids* side = &before;
    for (const Config& item : processor.at("single").as_list()) {
      if (item.find("Sequence") != nullptr) side = &after;
      if (const Config* special = item.find("SpecialToken")) side->push_back(id_of(special->at("id")));
    }
  }

  // The longest added token that `rest` begins with, or null.
  const std::string* added_at(std::string_view rest) const {
    const std::vector<std::string>& tokens = added[static_cast<unsigned char>(rest[0])];
    const auto found = std::ranges::find_if(tokens, [&](const std::string& token) { return rest.starts_with(token); });
    return found != tokens.end() ? &*found : nullptr;
  }

  std::string json;
  text::Vocabulary vocabulary;
  std::unique_ptr<text::TokenModel> model;
  std::array<std::vector<std::string>, 256> added;  // By their first byte.
  text::Ids before, after;
};

Tokenizer Tokenizer::read(const std::filesystem::path& path) {
  std::string json = read_file(path);
  return with_context(path.string(), [&] { return parse(std::move(json)); });
}

Tokenizer Tokenizer::parse(std::string json) {
  return with_context("the tokenizer", [&] { return Tokenizer(std::make_shared<Parts>(std::move(json))); });
}

std::vector<std::int32_t> Tokenizer::encode(std::string_view text, std::optional<std::int64_t> max_length) const {
  const Parts& parts = *parts_;
  if (max_length && *max_length <= std::ssize(parts.before) + std::ssize(parts.after))
    reject("a max_length of {} leaves no room for text", *max_length);
  text::Ids ids = parts.before;
  for (std::size_t start = 0, at = 0; start < text.size(); ++at) {
    const std::string* added = at < text.size() ? parts.added_at(text.substr(at)) : nullptr;
    if (added == nullptr && at < text.size()) continue;
    if (at > start) parts.model->encode(text.substr(start, at - start), ids);
    if (added == nullptr) break;
    ids.push_back(parts.vocabulary.at(*added));
    start = at + added->size();
    at = start - 1;
  }
  if (max_length) ids.resize(std::min(std::ssize(ids), *max_length - std::ssize(parts.after)));
  ids.insert(ids.end(), parts.after.begin(), parts.after.end());
  return ids;
}

std::string Tokenizer::decode(std::span<const std::int32_t> ids) const {
  std::string text;
  for (const std::int32_t id : ids) {
    if (id < 0 || id >= size()) reject("there is no token {}: the ids are from 0 to {}", id, size() - 1);
    parts_->model->append_decoded(parts_->vocabulary.tokens[id], text);
  }
  return text;
}

std::optional<std::int32_t> Tokenizer::id_of(const std::string& token) const {
  return parts_->vocabulary.ids.contains(token) ? std::optional(parts_->vocabulary.at(token)) : std::nullopt;
}

std::int64_t Tokenizer::size() const { return std::ssize(parts_->vocabulary.tokens); }
const std::string& Tokenizer::json() const { return parts_->json; }

Array TextEncoding::encode(const std::vector<std::string>& texts) const {
  std::vector<text::Ids> rows;
  std::int64_t longest = 1, cut = 0;
  for (const std::string& text : texts) {
    text::Ids& ids = rows.emplace_back(tokenizer.encode(text));
    if (std::ssize(ids) > max_length) {
      ids = tokenizer.encode(text, max_length);
      ++cut;
    }
    longest = std::max(longest, std::ssize(ids));
  }
  if (cut > 0)
    warn("{} of {} text(s) are longer than the {} tokens that the model takes, and were cut", cut, texts.size(),
         max_length);
  Array ids = Array::full({std::ssize(rows), longest}, pad_id, DType::Int32);
  for (std::size_t row = 0; row < rows.size(); ++row)
    std::ranges::copy(rows[row], &ids.mutable_values<std::int32_t>()[row * longest]);
  return ids;
}

}  // namespace kerata
