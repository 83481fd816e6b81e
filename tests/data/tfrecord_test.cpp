#include "kerata/tfrecord.h"

#include <fstream>
#include <set>

#include "core/file.h"
#include "data/tfrecord/records.h"
#include "kerata/io.h"
#include "support/testing.h"

namespace kerata {
namespace {

using test::rejects;

class TFRecords : public ::testing::Test {
 protected:
  using Paths = std::vector<std::filesystem::path>;

  static std::string fixture(const std::string& name) { return KERATA_DATA_FIXTURES "/tfrecords/" + name; }
  static Paths shards() { return list_files(fixture("train-*-of-00003")); }

  static Array read(const Paths& files, const Feature& feature) {
    return read_tfrecords(files, {.x = {feature}}).batch(1000).iterate(0, 0).next()->x[0];
  }

  static std::string with_checksum(const std::string& bytes) {
    const std::uint32_t checksum = data::masked_crc32c(bytes);
    return bytes + std::string(reinterpret_cast<const char*>(&checksum), 4);
  }
  static std::string header(std::uint64_t size) { return with_checksum({reinterpret_cast<const char*>(&size), 8}); }
  static std::string record(const std::string& data) { return header(data.size()) + with_checksum(data); }

  static std::string field(int number, const std::string& bytes) {
    std::string encoded(1, static_cast<char>(number << 3 | 2));
    std::size_t size = bytes.size();
    for (; size >= 128; size >>= 7) encoded += static_cast<char>(size | 128);
    return encoded + static_cast<char>(size) + bytes;
  }
  // An Example with the one feature "a".
  static std::string example(const std::string& feature) {
    return field(1, field(1, field(1, "a") + field(2, feature)));
  }

  Paths put(const std::string& contents) const {
    std::ofstream(folder_ / "file", std::ios::binary) << contents;
    return {folder_ / "file"};
  }

  test::TemporaryFolder folder_;
};

TEST_F(TFRecords, TensorFlowsFilesReadBackEqual) {
  ASSERT_EQ(shards().size(), 3U);  // Plain, empty and gzipped.
  const auto expected = load_npz(fixture("expected.npz"));
  const TFRecordOptions options{
      .x = {{"floats", Shape{2, -1}}, {"pixels", Shape{4, 4}}, {"png"}, {"raw_floats", {}, DType::Float32}},
      .y = {{"integers"}},
      .sample_weight = Feature{"label"}};
  const Batch all = *read_tfrecords(shards(), options).batch(100).iterate(0, 0).next();
  for (std::size_t i = 0; i < options.x.size(); ++i) EXPECT_EQ(all.x.at(i), expected.at(options.x[i].name)) << i;
  EXPECT_EQ(all.y.at(0), expected.at("integers"));
  EXPECT_EQ(all.sample_weight, expected.at("label"));
  EXPECT_EQ(read(shards(), {"floats"}), expected.at("floats").reshape({12, 6}));
  EXPECT_EQ(read(shards(), {"label", {}, DType::UInt8}), expected.at("label").astype(DType::UInt8));
  EXPECT_EQ(read(shards(), {"huge", {}, DType::Float32}).at(2), 0x1p40);
  EXPECT_EQ(read(shards(), {"png", Shape{8, -1, 1}}).shape(), Shape({12, 8, 5, 1}));
}

TEST_F(TFRecords, TheFirstRecordIsDescribed) {
  using Kind = FeatureSummary::Kind;
  std::map<std::string, std::pair<Kind, Shape>> found;
  for (const FeatureSummary& feature : describe_tfrecords(shards()))
    found[feature.name] = {feature.kind, feature.shape};
  EXPECT_EQ(found.size(), 9U);
  EXPECT_EQ(found["label"], std::pair(Kind::Integers, Shape()));
  EXPECT_EQ(found["floats"], std::pair(Kind::Floats, Shape{6}));
  EXPECT_EQ(found["pixels"], std::pair(Kind::Bytes, Shape{16}));
  EXPECT_EQ(found["png"], std::pair(Kind::Image, Shape{3, 5, 3}));
  EXPECT_EQ(found["nothing"].first, Kind::Empty);
}

TEST_F(TFRecords, AFeatureThatDoesNotFitIsNamedWithItsPlace) {
  const auto reading = [](const Feature& feature) { return [=] { read(shards(), feature); }; };
  EXPECT_TRUE(rejects(reading({"lable"}), {"train-00000", "record 0", "\"lable\"", "lacks", "\"label\""}));
  EXPECT_TRUE(rejects(reading({"huge"}), {"train-00000", "record 2, at byte", "1099511627776", "int32"}));
  EXPECT_TRUE(rejects(reading({"ragged"}), {"record 3", "\"ragged\"", "2 values"}));
  EXPECT_TRUE(rejects(reading({"floats", Shape{4}}), {"\"floats\"", "(4,)"}));
  EXPECT_TRUE(rejects(reading({"floats", {}, DType::Int32}), {"does not fit int32"}));
  EXPECT_TRUE(rejects(reading({"integers", {}, DType::UInt8}), {"does not fit uint8"}));
  EXPECT_TRUE(rejects(reading({"huge", {}, DType::Float16}), {"does not fit float16"}));
  EXPECT_TRUE(rejects(reading({"nothing"}), {"no values"}));
  const Paths changing = put(record(example(field(3, "\x08\x01"))) + record(example(field(1, field(1, "x")))));
  EXPECT_TRUE(rejects([&] { read(changing, {"a"}); }, {"record 1", "bytes_list", "int64_list"}));
}

TEST_F(TFRecords, EveryChangedByteIsNoticed) {
  const std::string whole = record(example(field(3, "\x08\x01"))) + record(example(field(3, "\x08\x02")));
  EXPECT_EQ(read(put(whole), {"a"}).to_vector<std::int32_t>(), (std::vector{1, 2}));
  for (std::size_t i = 0; i < whole.size(); ++i) {
    std::string damaged = whole;
    damaged[i] ^= 0x10;
    const std::string place = i < whole.size() / 2 ? "record 0, at byte 0" : "record 1, at byte 29";
    EXPECT_TRUE(rejects([&] { read(put(damaged), {"a"}); }, {"/file", place, "wrong checksum"})) << i;
    if (i % (whole.size() / 2) == 0) continue;
    EXPECT_TRUE(rejects([&] { read(put(whole.substr(0, i)), {"a"}); }, {"/file", place, "cut off"})) << i;
  }
}

TEST_F(TFRecords, AnImageIsDecodedOnlyIfItsRowIsWanted) {
  const std::string png = read_file(KERATA_DATA_FIXTURES "/images/mode_l.png");
  const auto holding = [](const std::string& image) { return record(example(field(1, field(1, image)))); };
  const Paths files = put(holding(png) + holding(png.substr(0, 40)) + holding(png) + holding(png));
  const Dataset rows = read_tfrecords(files, {.x = {{"a"}}});
  EXPECT_TRUE(rejects([&] { read(files, {"a"}); }, {"/file", "record 1, at byte", "\"a\""}));

  // Of four ranks with a row each, only one meets the damaged image.
  int failures = 0;
  for (const std::int64_t rank : {0, 1, 2, 3}) {
    const auto read_own = [&] {
      Dataset::Iterator iterator = rows.shuffle().iterate(1, 0);
      ASSERT_EQ(iterator.skip(rank), rank);
      EXPECT_EQ(iterator.next()->rows(), 1);
      EXPECT_EQ(iterator.skip(4), 3 - rank);
    };
    failures += rejects(read_own, {"record 1"}) ? 1 : 0;
  }
  EXPECT_EQ(failures, 1);

  // A checksum is verified all the same.
  std::string damaged = holding(png) + holding(png);
  damaged[damaged.size() - 10] ^= 1;
  EXPECT_TRUE(rejects([&] { read_tfrecords(put(damaged), {.x = {{"a"}}}).iterate(0, 0).skip(2); },
                      {"/file", "record 1", "wrong checksum"}));
}

TEST_F(TFRecords, ShuffledImagesKeepTheirLabels) {
  const TFRecordOptions options{.x = {{"png"}}, .y = {{"floats"}}};
  const auto all = [](const Dataset& rows) { return *rows.batch(100).iterate(3, 0).next(); };
  const Batch plain = all(read_tfrecords(shards(), options)), mixed = all(read_tfrecords(shards(), options).shuffle(5));
  std::vector<std::int32_t> order;
  for (std::int32_t row = 0; row < mixed.rows(); ++row) {
    for (std::int32_t source = 0; source < plain.rows(); ++source) {
      if (mixed.y[0].slice(row, row + 1) == plain.y[0].slice(source, source + 1)) order.push_back(source);
    }
  }
  EXPECT_EQ(mixed.x[0], plain.x[0].take(order));
  EXPECT_FALSE(std::ranges::is_sorted(order));
  EXPECT_EQ(std::set(order.begin(), order.end()).size(), 12U);
}

TEST_F(TFRecords, OtherFilesAreRefused) {
  const auto reading = [](const Paths& files) { return [=] { read(files, {"label"}); }; };
  EXPECT_TRUE(rejects(reading({}), {"empty"}));
  EXPECT_TRUE(rejects(reading(put("")), {"no records", "/file"}));
  EXPECT_TRUE(rejects(reading({shards()[0], folder_ / "absent"}), {"absent", "No such file"}));
  EXPECT_TRUE(rejects(reading({fixture("zlib.tfrecord")}), {"ZLIB"}));
  EXPECT_TRUE(rejects(reading(put("label,pixel\n1,2\n")), {"no TFRecord file"}));
  EXPECT_TRUE(rejects(reading(put(record("a line of text"))), {"no tf.train.Example"}));
  EXPECT_TRUE(rejects(reading(put(header(1ULL << 40))), {"the limit is 256000000"}));
  const std::string gzipped = read_file(shards()[2]);
  EXPECT_TRUE(rejects(reading(put(gzipped.substr(0, gzipped.size() - 3))), {"/file", "cut off"}));
  EXPECT_TRUE(rejects([&] { list_files(folder_ / "*.tfrecord"); }, {"no file matches"}));
}

TEST_F(TFRecords, AnyValidEncodingIsRead) {
  const std::string one = {0x0D, 0, 0, static_cast<char>(0x80), 0x3F};  // Not packed.
  EXPECT_EQ(read(put(record(example(field(2, one + one)))), {"a"}), Array({1, 2}, {1, 1}));
  const std::string replaced = example(field(2, one)) + field(7, "unknown") + example(field(3, "\x08\x05"));
  EXPECT_EQ(read(put(record(replaced)), {"a"}).item(), 5);
}

TEST_F(TFRecords, ALengthThatLooksLikeGzipIsNotTakenForIt) {
  const std::string file = record(example(field(1, field(1, std::string(0x8B1F - 23, 'x')))));
  ASSERT_TRUE(file.starts_with("\x1F\x8B"));
  std::string many;
  for (int i = 0; i < 20; ++i) many += file;  // Also more than one buffer, and one block.
  EXPECT_EQ(read(put(many), {"a"}), Array::full({20, 0x8B1F - 23}, 'x', DType::UInt8));
}

}  // namespace
}  // namespace kerata
