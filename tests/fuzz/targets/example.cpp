#include "data/tfrecord/example.h"

#include "fuzz/fuzz.h"

void fuzz(std::string_view input) {
  std::vector<kerata::data::EncodedFeature> features;
  parse_example(input, features);
  kerata::data::FeatureValues values;
  for (const auto& [name, message] : features) {
    parse_feature(message, values);
    std::string copied(name);  // So that the sanitizer checks every view.
    for (const std::string_view string : values.strings) copied += string;
    kerata::test::require(copied.size() + 4 * values.floats.size() + values.integers.size() <= input.size());
  }
}
