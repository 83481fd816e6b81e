#include "kerata/tokenizer.h"

#include "fuzz/fuzz.h"

// A tokenizer.json on the first line, and then a text.
void fuzz(std::string_view input) {
  const std::size_t end = std::min(input.find('\n'), input.size());
  const kerata::Tokenizer tokenizer = kerata::Tokenizer::parse(std::string(input.substr(0, end)));
  const std::vector<std::int32_t> ids = tokenizer.encode(input.substr(end), 64);
  kerata::test::require(ids.size() <= 64);
  for (const std::int32_t id : ids) kerata::test::require(id >= 0 && id < tokenizer.size());
  tokenizer.decode(ids);
}
