#include "kerata/table_encoding.h"
#include "support/testing.h"

namespace kerata::test {
namespace {

class Encoding : public ::testing::Test {
 protected:
  static Task task_of(const std::string& name, const std::vector<std::string>& targets) {
    std::string text = "x," + name + "\n";
    for (const std::string& target : targets)
      text.append("0.5,").append(target).append("\n1.5,").append(target) += "\n";
    return TableEncoding::learn(Table::parse(text), {.target = {name}}).task;
  }

  CapturedLog log_;
  const Table table_ = Table::parse(
      "id,name,kg,city,plan,blank\n"
      "1,Ann,10,Lyon,gold,\n"
      "2,Bob,,Bern,basic,\n"
      "3,Cy,30,Lyon,Gold,\n"
      "4,Di,1000,Oslo,,\n"
      "5,Ed,80,Bern,=trial,\n"
      "6,Flo,20,Lyon,basic,\n",
      {}, "t.csv");
  const TableEncoding encoding_ = TableEncoding::learn(table_, {.target = {"plan"}, .ignore = {"id"}});
};

TEST_F(Encoding, FillsAndLeavesOutAndSaysSo) {
  const auto [x, y] = encoding_.encode(table_);
  EXPECT_EQ(x, Array({5, 3}, {10, 0, 1, 25, 1, 0, 30, 0, 1, 80, 1, 0, 20, 0, 1}));
  EXPECT_EQ(y, Array({5}, std::vector<std::int32_t>{2, 1, 2, 0, 1}));
  for (const char* part :
       {"\"name\" is left out", "identifiers", "\"blank\" is left out", "Left out 1 row with no target",
        "1 missing input: 1 in \"kg\" with 25", "only one row, first \"=trial\" on line 6"}) {
    EXPECT_TRUE(log_.has(part)) << part << " in " << log_.text();
  }
}

TEST_F(Encoding, PointsOutNumberedRowsButKeepsThem) {
  const Table table = Table::parse("n,y\n1,5\n2,3\n3,8\n4,1\n5,2\n");
  EXPECT_EQ(TableEncoding::learn(table, {.target = {"y"}}).width(), 1);
  EXPECT_TRUE(log_.has("--ignore \"n\"")) << log_.text();
}

TEST_F(Encoding, MatchesColumnsByNameOrElseByPosition) {
  const Array expected({1, 3}, {7, 1, 0});
  for (const char* text : {"City;more;KG\nBERN;x;7\n", "9,Gil,7,Bern,gold,1\n", "9,Gil,7,Bern,1\n", "7,Bern\n"}) {
    EXPECT_EQ(encoding_.encode_inputs(Table::parse(text)), expected) << text;
  }
  EXPECT_TRUE(rejects([&] { encoding_.encode_inputs(Table::parse("7,Bern,1\n")); }, {"has 3 columns", "from 6"}));
  EXPECT_TRUE(rejects([&] { encoding_.encode_inputs(Table::parse("kg,town\n7,Bern\n")); }, {"\"city\"", "\"town\""}));
}

TEST_F(Encoding, GivesEveryNewRowItsInputs) {
  EXPECT_EQ(encoding_.encode_inputs(Table::parse("kg,city\n,Rome\n7,\n")), Array({2, 3}, {25, 0, 0, 7, 0, 1}));
  EXPECT_TRUE(log_.has("first \"Rome\" on line 2")) << log_.text();
  EXPECT_TRUE(rejects([&] { encoding_.encode(Table::parse("kg,city,plan\n1,Bern,gold\n2,Bern,iron\n")); },
                      {"line 3", "\"plan\"", "\"iron\"", "\"basic\""}));
  EXPECT_TRUE(rejects([&] { encoding_.encode_inputs(Table::parse("kg,city\nheavy,Bern\n", {.header = true})); },
                      {"line 2", "expected a number"}));
}

TEST_F(Encoding, KeepsTheKindsThatItLearned) {
  const Table table = Table::parse("zip,y\n10,1.5\n9,2\n,3\n");
  const TableEncoding encoding = TableEncoding::learn(table, {.target = {"y"}, .categorical = {"zip"}});
  EXPECT_EQ(encoding.inputs[0].categories, (std::vector<std::string>{"9", "10", ""}));
  EXPECT_EQ(encoding.encode_inputs(Table::parse("zip\n10.0\nNA\n")), Array({2, 3}, {0, 1, 0, 0, 0, 1}));
}

TEST_F(Encoding, TakesTheTaskFromTheTarget) {
  EXPECT_EQ(task_of("y", {"0.5", "1.5"}), Task::Regression);
  EXPECT_EQ(task_of("y", {"3", "4", "5"}), Task::Regression);
  EXPECT_EQ(task_of("y", {"-1", "1"}), Task::Binary);
  EXPECT_EQ(task_of("y", {"no", "yes"}), Task::Binary);
  EXPECT_EQ(task_of("y", {"0", "1", "2"}), Task::Multiclass);
  EXPECT_EQ(task_of("label", {"3", "4", "5"}), Task::Multiclass);
  EXPECT_EQ(task_of("y", {"None", "mild", "severe"}), Task::Multiclass);
  EXPECT_TRUE(rejects([] { task_of("y", {"yes"}); }, {"always \"yes\""}));
  EXPECT_TRUE(rejects([] { task_of("y", {"NA"}); }, {"none of its 2 rows has a target"}));
  EXPECT_TRUE(rejects([&] { TableEncoding::learn(table_, {.target = {"plan"}, .task = Task::Binary}); },
                      {"two classes", "has 3"}));
  EXPECT_TRUE(rejects([&] { TableEncoding::learn(table_, {.target = {"plan,kg"}}); }, {"\"plan\" holds text"}));
}

TEST_F(Encoding, WritesClassNamesThatASpreadsheetWillNotRun) {
  EXPECT_EQ(encoding_.to_csv(Array({2, 3}, {0.5, 0.25, 0.25, 0, 0, 1})),
            "plan,probability_=trial,probability_basic,probability_gold\n'=trial,0.5,0.25,0.25\ngold,0,0,1\n");
  const TableEncoding binary{.targets = {{.name = "@y", .categories = {"-1", "a,\"b\""}}}, .task = Task::Binary};
  const std::string header = "'@y,probability_-1,\"probability_a,\"\"b\"\"\"\n";
  EXPECT_EQ(binary.to_csv(Array({2, 1}, {0.25, 1})), header + "-1,0.75,0.25\n\"a,\"\"b\"\"\",0,1\n");
  EXPECT_EQ(binary.to_csv(Array({1, 1}, {-200}), true), header + "-1,1,0\n");
  const TableEncoding numbers{.targets = {{.name = "a"}, {.name = "b"}}};
  EXPECT_EQ(numbers.to_csv(Array({1, 2}, {-1.5, 2})), "a,b\n-1.5,2\n");
}

TEST_F(Encoding, SurvivesJsonAndRefusesANewerOrDamagedOne) {
  Config config = Config::parse(encoding_.to_config().dump());
  EXPECT_EQ(TableEncoding::from_config(config), encoding_);
  EXPECT_TRUE(rejects([&] { TableEncoding::from_config(Config(config).set("version", 2)); }, {"version 2", "newer"}));
  EXPECT_TRUE(rejects([&] { TableEncoding::from_config(Config(config).set("table_columns", 2)); }, {"position"}));
  EXPECT_TRUE(rejects([&] { TableEncoding::from_config(Config(config).set("task", "binary")); }, {"3 classes"}));
}

TEST(SortedClasses, AreSpreadAndOtherOrdersAreKept) {
  const Array x({6, 1}, {0, 1, 2, 3, 4, 5});
  const auto spread = spread_sorted_classes({x, Array({6}, {7, 7, 7, 7, 2, 2})});
  ASSERT_TRUE(spread);
  EXPECT_EQ(spread->x, Array({6, 1}, {0, 4, 1, 2, 5, 3}));
  EXPECT_EQ(spread->y, Array({6}, {7, 2, 7, 7, 2, 7}));
  EXPECT_FALSE(spread_sorted_classes({x, Array({6}, {7, 7, 2, 2, 7, 7})}));
  EXPECT_FALSE(spread_sorted_classes({x, Array({6}, {1, 2, 3, 4, 5, 6})}));
}

}  // namespace
}  // namespace kerata::test
