#include "data/text/token_model.h"
#include "core/format.h"

namespace kerata::text {

void Vocabulary::add(const std::string& token, const Config& id) {
  constexpr std::int64_t kMostTokens = 1 << 20;
  if (id.as_integer() < 0 || id.as_integer() >= kMostTokens)
    reject("the id {} is not from 0 to {}", id.as_integer(), kMostTokens - 1);
  const auto number = static_cast<std::int32_t>(id.as_integer());
  ids[token] = number;
  if (number >= std::ssize(tokens)) tokens.resize(number + 1);
  tokens[number] = token;
}

std::int32_t Vocabulary::at(const std::string& token) const {
  const auto found = ids.find(token);
  if (found == ids.end()) reject("its vocabulary lacks {}", Config(token).dump());
  return found->second;
}

const Config& member_of(const Config& object, std::string_view key) {
  static const Config none;
  const Config* found = object.find(key);
  return found != nullptr ? *found : none;
}

bool flag_in(const Config& object, std::string_view key, bool otherwise) {
  const Config& flag = member_of(object, key);
  return flag.is_null() ? otherwise : flag.as_bool();
}

const Config& expect_stage(const Config& file, std::string_view stage, std::string_view type) {
  const Config& found = member_of(file, stage);
  const std::string name = found.is_null() ? "" : found.at("type").as_string();
  if (name != type) {
    reject("its {} is {}, but with this model Kerata has only {}", stage, name.empty() ? "none" : name,
           type.empty() ? "none" : type);
  }
  return found;
}

}  // namespace kerata::text
