#include "data/tfrecord/example.h"

#include <cstring>
#include <optional>

#include "core/format.h"

namespace kerata::data {
namespace {

constexpr std::size_t kMostFeatures = 100'000;

enum class WireType { Varint = 0, Fixed64 = 1, Delimited = 2, Fixed32 = 5 };

struct WireField {
  std::uint64_t number;
  WireType type;
  std::string_view bytes;  // Without the tag or the length.
};

[[noreturn]] void not_an_example(std::string_view cause) { reject("it is no tf.train.Example: {}", cause); }

class WireReader {
 public:
  explicit WireReader(std::string_view message) : rest_(message) {}

  bool at_end() const { return rest_.empty(); }

  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<std::uint8_t>(take(1)[0]);
      value |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    not_an_example("a number has more than 64 bits");
  }

  std::optional<WireField> field() {
    if (at_end()) return std::nullopt;
    const std::uint64_t tag = varint();
    if (tag >> 3 == 0) not_an_example("a field has the number 0");
    const auto type = static_cast<WireType>(tag & 7);
    return WireField{tag >> 3, type, payload(type)};
  }

 private:
  std::string_view payload(WireType type) {
    const std::string_view before = rest_;
    switch (type) {
      case WireType::Varint: varint(); return before.substr(0, before.size() - rest_.size());
      case WireType::Fixed64: return take(8);
      case WireType::Delimited: return take(varint());
      case WireType::Fixed32: return take(4);
    }
    not_an_example("a field is of no known type");
  }

  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) not_an_example("a field runs past the end of its message");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::string_view rest_;
};

// Numbers may come packed into one field, or as a field each, of the type `unpacked`.
std::string_view contents(const WireField& field, WireType unpacked = WireType::Delimited) {
  if (field.type != WireType::Delimited && field.type != unpacked) not_an_example("a field has the wrong type");
  return field.bytes;
}

// Most of the schema's messages have just one field, which is number 1 and may repeat.
template <class Visit>
void for_each_first_field(std::string_view message, const Visit& visit) {
  for (WireReader reader(message); const auto field = reader.field();) {
    if (field->number == 1) visit(*field);
  }
}

EncodedFeature parse_map_entry(std::string_view entry) {
  EncodedFeature feature;
  for (WireReader reader(entry); const auto field = reader.field();) {
    if (field->number == 1) feature.name = contents(*field);
    if (field->number != 2) continue;
    if (!feature.message.empty()) not_an_example("a feature has two values");
    feature.message = contents(*field);
  }
  return feature;
}

void append_floats(std::string_view packed, std::vector<float>& floats) {
  if (packed.size() % sizeof(float) != 0) not_an_example("a float list ends in the middle of a float");
  if (packed.empty()) return;
  const std::size_t before = floats.size();
  floats.resize(before + packed.size() / sizeof(float));
  std::memcpy(&floats[before], packed.data(), packed.size());
}

void append_integers(std::string_view packed, std::vector<std::int64_t>& integers) {
  for (WireReader reader(packed); !reader.at_end();) integers.push_back(static_cast<std::int64_t>(reader.varint()));
}

void clear_values(FeatureValues& values, FeatureValues::List list) {
  values.list = list;
  values.strings.clear();
  values.floats.clear();
  values.integers.clear();
}

}  // namespace

void parse_example(std::string_view record, std::vector<EncodedFeature>& features) {
  features.clear();
  for_each_first_field(record, [&](const WireField& map) {
    for_each_first_field(contents(map), [&](const WireField& entry) {
      if (features.size() == kMostFeatures) reject("it has more than {} features, which is the limit", kMostFeatures);
      features.push_back(parse_map_entry(contents(entry)));
    });
  });
}

void parse_feature(std::string_view message, FeatureValues& values) {
  using List = FeatureValues::List;
  clear_values(values, List::None);
  for (WireReader reader(message); const auto field = reader.field();) {
    if (field->number > 3) continue;
    // As in any protobuf `oneof`, a list of another kind replaces this one, and one of the same kind extends it.
    if (const auto list = static_cast<List>(field->number); list != values.list) clear_values(values, list);
    for_each_first_field(contents(*field), [&](const WireField& value) {
      if (values.list == List::Bytes) values.strings.push_back(contents(value));
      if (values.list == List::Floats) append_floats(contents(value, WireType::Fixed32), values.floats);
      if (values.list == List::Integers) append_integers(contents(value, WireType::Varint), values.integers);
    });
  }
}

}  // namespace kerata::data
