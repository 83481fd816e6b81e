#include "formats/vocabularies.h"
#include <map>
#include <sstream>
#include "core/format.h"
#include "formats/upgrade.h"
#include "nn/names.h"

namespace kerata::formats {
namespace {

Config::List numbers_in(const std::string& text) {
  std::istringstream lines(text);
  Config::List numbers;
  for (std::int64_t number = 0; lines >> number;) numbers.emplace_back(number);
  if (!lines.eof()) reject("line {} is no whole number", numbers.size() + 1);
  return numbers;
}

// A layer's folder is named as its weights' group is.
Config with_assets(const Config& entry, const std::string& folder, const Archive& archive) {
  const Config& given = member_or_null(entry, "config");
  if (member_or_null(entry, "class_name") == "IntegerLookup" && member_or_null(given, "vocabulary").is_null()) {
    const std::string file = folder + "vocabulary.txt";
    const std::optional<std::string> text = archive.text(file);
    if (!text) return entry;
    return Config(entry).set("config",
                             Config(given).set("vocabulary", with_context(file, [&] { return numbers_in(*text); })));
  }
  if (!member_or_null(given, "layers").is_list()) return entry;
  Config::List layers;
  std::map<std::string, int> counts;
  for (const Config& layer : given.at("layers").as_list()) {
    const Config& kind = member_or_null(layer, "class_name");
    const std::string stem = kind.is_string() ? nn::to_snake_case(kind.as_string()) : "";
    const int count = counts[stem]++;
    layers.push_back(with_assets(
        layer, fmt::format("{}layers/{}{}/", folder, stem, count == 0 ? "" : fmt::format("_{}", count)), archive));
  }
  return Config(entry).set("config", Config(given).set("layers", std::move(layers)));
}

}  // namespace

Config with_vocabularies(const Config& model, const Archive& archive) { return with_assets(model, "assets/", archive); }

}  // namespace kerata::formats
