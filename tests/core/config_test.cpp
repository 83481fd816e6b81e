#include "kerata/config.h"

#include <cmath>

#include "support/testing.h"

namespace kerata {
namespace {

using test::rejects;

TEST(Config, TextSurvivesARoundTripInOrder) {
  const std::string json = R"({"z": [1, 1.0, 1e-07, null, true], "a": {"quote\"": "é\n"}, "big": 9007199254740993})";
  EXPECT_EQ(Config::parse(json).dump(), json);
}

TEST(Config, PythonsNonFiniteNumbersAreNumbersOutsideStrings) {
  const std::string json = R"([NaN, Infinity, -Infinity, "NaN", "\\", "\"Infinity"])";
  const Config config = Config::parse(json);
  EXPECT_TRUE(std::isnan(config.as_list()[0].as_number()));
  EXPECT_EQ(config.as_list()[2].as_number(), -INFINITY);
  EXPECT_EQ(config.as_list()[3].as_string(), "NaN");
  EXPECT_EQ(config.dump(), json);
}

TEST(Config, ComparesByValue) {
  EXPECT_EQ(Config::parse(R"({"a": 1, "b": [2]})"), Config::parse(R"({"b": [2.0], "a": 1})"));
  EXPECT_NE(Config::parse(R"({"a": 1})"), Config::parse(R"({"a": 1, "b": 2})"));
  EXPECT_NE(Config(1), Config(true));
}

TEST(Config, MembersAreSetReplacedAndErased) {
  Config config;
  config.set("a", 1).set("b", "two").set("a", Config::List{3});
  EXPECT_EQ(config.dump(), R"({"a": [3], "b": "two"})");
  config.erase("b");
  EXPECT_EQ(config.find("b"), nullptr);
  config = config.at("a");
  EXPECT_EQ(config.dump(), "[3]");
}

TEST(Config, BadInputIsNamed) {
  EXPECT_TRUE(rejects([] { Config::parse(""); }, {"not valid JSON"}));
  EXPECT_TRUE(rejects([] { Config::parse(R"({"a": )"); }, {"not valid JSON"}));
  EXPECT_TRUE(rejects([] { Config::parse(std::string(100000, '[')); }, {"200 levels"}));
  EXPECT_TRUE(rejects([] { Config(1.5).as_integer(); }, {"whole number", "1.5"}));
  EXPECT_TRUE(rejects([] { Config("x").as_number(); }, {"a number", "\"x\""}));
  EXPECT_TRUE(rejects([] { Config::parse("{}").at("units"); }, {"\"units\""}));
}

TEST(Config, ARepeatedKeyAndAHugeIntegerMeanWhatTheyDoInPython) {
  EXPECT_EQ(Config::parse(R"({"a": 1, "b": [{}, []], "a": 2})").dump(), R"({"a": 2, "b": [{}, []]})");
  EXPECT_EQ(Config::parse("9223372036854775808").as_number(), 0x1p63);
}

}  // namespace
}  // namespace kerata
