#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace kerata::data {

// The two functions here read protobuf's wire format for tf.train.Example. They fill what they are given, to reuse its
// memory, with views of the record. Fields that the schema lacks are passed over, and nothing recurses.

struct EncodedFeature {
  std::string_view name;
  std::string_view message;
};

struct FeatureValues {
  enum class List { None, Bytes, Floats, Integers };  // In the order of their field numbers.

  List list = List::None;
  std::vector<std::string_view> strings;
  std::vector<float> floats;
  std::vector<std::int64_t> integers;
};

// In the record's order. Of two with one name, the later counts.
void parse_example(std::string_view record, std::vector<EncodedFeature>& features);
void parse_feature(std::string_view message, FeatureValues& values);

}  // namespace kerata::data
