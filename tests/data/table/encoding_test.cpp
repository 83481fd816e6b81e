#include "core/format.h"
#include "kerata/io.h"
#include "kerata/table_model.h"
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

TEST_F(Encoding, LeavesOutNumbersThatOnlyTellRowsApart) {
  const auto is_kept = [](const std::string& name, std::int64_t first, std::int64_t step,
                          EncodingOptions options = {}) {
    std::string text = name + ",kg,y\n";
    for (int i = 0; i < 12; ++i) text += fmt::format("{},{}.5,{}\n", first + i * step, i % 5, i / 6);
    options.target = {"y"};
    return TableEncoding::learn(Table::parse(text), options).inputs[0].name == name;
  };
  EXPECT_FALSE(is_kept("ticket", 900'000'000'000'000'050, -1));
  EXPECT_FALSE(is_kept("orderID", 70'000'000, 3));
  EXPECT_TRUE(log_.has("\"orderID\" is left out")) << log_.text();
  EXPECT_FALSE(is_kept("Row No.", 1, 1));
  EXPECT_FALSE(is_kept("Unnamed: 0", 2, 4));
  EXPECT_EQ(
      TableEncoding::learn(Table::parse(",kg,y\n0,1,.5\n3,2,1\n4,1,2\n9,2,3\n11,1,4\n"), {.target = {"y"}}).width(), 1);
  EXPECT_TRUE(is_kept("id", 1, 1, {.numeric = {"id"}}));
  EXPECT_TRUE(is_kept("id", 1, 1, {.keep_all_numbers = true}));
  EXPECT_TRUE(is_kept("id", 1, 1, {.ignore = {"kg"}}));
  EXPECT_TRUE(is_kept("acid", 10, 3));
  EXPECT_FALSE(log_.has("--ignore"));
  for (const std::int64_t first : {0, 1, 1990, 101'325, 20'240'301, 1'650'000'000})
    EXPECT_TRUE(is_kept("depth", first, 1)) << first;
  EXPECT_TRUE(log_.has("--ignore \"depth\"")) << log_.text();
}

TEST_F(Encoding, DropsNoRowOnAGuessAboutItsClass) {
  const auto classes = [](const std::string& rows, EncodingOptions options = {}, const TableOptions& form = {}) {
    options.target = {"y"};
    const Table table = Table::parse("kg,y\n" + rows, form);
    const TableEncoding encoding = TableEncoding::learn(table, options);
    return fmt::format("{} in {} rows", join(encoding.targets[0].categories), encoding.encode(table).y.rows());
  };
  const std::string elements = "1,K\n2,Na\n3,Cl\n4,\n5,#N/A\n";
  EXPECT_TRUE(rejects([&] { classes(elements); }, {"line 3", "--not-missing=\"Na\"", "--missing=\"Na\""}));
  EXPECT_EQ(classes(elements, {.not_missing = {"Na"}}), "Cl, K, Na in 3 rows");
  EXPECT_EQ(classes(elements, {.classes = {"Na", "Fe", "K", "Cl"}}), "Na, Fe, K, Cl in 3 rows");
  EXPECT_EQ(classes(elements, {}, {.missing = {"Na"}}), "Cl, K in 2 rows");
  EXPECT_EQ(classes("1,cat\nNA,dog\n3,NA\n"), "cat, dog in 2 rows");
  EXPECT_TRUE(rejects([&] { classes("1,DE\nNA,ZA\n3,NA\n"); }, {"line 4", "--not-missing"}));
  EXPECT_TRUE(rejects([&] { classes("1,worn\n2,whole\n3,missing\n"); }, {"line 4", "--not-missing"}));
  EXPECT_EQ(classes("1,+\n2,-\n3,?\n"), "+, - in 2 rows");

  const std::string pain = "1,mild\nNone,severe\n3,None\n", marks = "1,!\n2,?\n3,.\n4,!\n";
  EXPECT_TRUE(rejects([&] { classes(pain); }, {"line 4", "--not-missing=\"None\""}));
  EXPECT_EQ(classes(pain, {.not_missing = {"None"}}), "mild, None, severe in 3 rows");
  EXPECT_TRUE(rejects([&] { classes(marks); }, {"line 3", "--not-missing=\"?\""}));
  EXPECT_EQ(classes(marks, {.not_missing = {"?", "."}}), "!, ., ? in 4 rows");
  EXPECT_TRUE(rejects([&] { classes("1,wild\n2,null\n3,mutant\n"); }, {"line 3", "--not-missing"}));
  EXPECT_EQ(classes("1,cat\n2,NULL\n3,dog\n4,?\n"), "cat, dog in 2 rows");
  EXPECT_TRUE(rejects([&] { classes("1,yes\n2,no\n3,?\n1,?\n2,?\n3,?\n1,?\n"); }, {"line 4", "--not-missing"}));

  EXPECT_EQ(classes("1,RrYy\n2,rryy\n3,RRYY\n4,rryy\n"), "RRYY, RrYy, rryy in 4 rows");
  EXPECT_EQ(classes("1,New York\n2,NEW YORK\n3,Oslo\n4,oslo\n"), "New York, Oslo in 4 rows");
  const std::string units = "1,mmHg\n2,MMHG\n3,bar\n";
  EXPECT_TRUE(rejects([&] { classes(units); }, {"\"mmHg\" and \"MMHG\"", "--classes"}));
  EXPECT_EQ(classes(units, {.classes = {"bar", "mmHg"}}), "bar, mmHg in 3 rows");
}

TEST_F(Encoding, KeepsNamesApartWhoseCaseCounts) {
  const Table table = Table::parse("genes,y\nRrYy,MPa\nrryy,mPa\nRRYY,BAR\n");
  const auto [x, y] = TableEncoding::learn(table, {.target = {"y"}, .classes = {"mPa", "bar", "MPa"}}).encode(table);
  EXPECT_EQ(x, Array({3, 3}, {0, 1, 0, 0, 0, 1, 1, 0, 0}));
  EXPECT_EQ(y.to_vector<std::int32_t>(), (std::vector{2, 0, 1}));
}

TEST_F(Encoding, KeepsSecondsOverWeeksAndTheLastDigitsOfATarget) {
  const Table table = Table::parse(
      "at,stamp,y\n2023-05-01 08:00:00,1600000000,300000001\n2023-05-20 08:00:00,1609000000,300000004.5\n"
      "2023-05-20 08:00:02,1609000001,300000003\n");
  const TableEncoding encoding =
      TableEncoding::from_config(Config::parse(TableEncoding::learn(table, {.target = {"y"}}).to_config().dump()));
  const auto [x, y] = encoding.encode(table);
  EXPECT_NEAR((x.at(4) - x.at(2)) * 86400, 2, 0.2);
  EXPECT_EQ(x.at(5) - x.at(3), 1);
  EXPECT_EQ(y, Array({3, 1}, {0, 3.5, 2}));
  EXPECT_EQ(encoding.to_csv(y), "y\n300000001\n300000004.5\n300000003\n");
}

TEST_F(Encoding, RefusesNumbersInAnotherUnitThanItLearned) {
  const Table table = Table::parse("day,share,kg,y\n2024-01-15,20%,30,1.5\n2024-01-17,40%,50,2\n");
  const TableEncoding encoding =
      TableEncoding::from_config(Config::parse(TableEncoding::learn(table, {.target = {"y"}}).to_config().dump()));
  const auto encode = [&](const std::string& row) {
    return encoding.encode_inputs(Table::parse("day,share,kg\n" + row));
  };
  EXPECT_EQ(encode("45307,0.25,7\n"), encode("16.01.2024,25%,7\n"));
  EXPECT_EQ(encode(",25%,7\n"), Array({1, 3}, {45307, 0.25, 7}));
  EXPECT_TRUE(rejects([&] { encode("20240116,25%,7\n"); }, {"\"day\" held dates"}));
  EXPECT_TRUE(rejects([&] { encode("2024,25%,7\n"); }, {"\"day\" held dates"}));
  EXPECT_TRUE(rejects([&] { encode("2024-01-16,25,7\n"); }, {"\"share\" held percentages"}));
  EXPECT_TRUE(rejects([&] { encode("2024-01-16,25%,45%\n"); }, {"\"kg\" held plain numbers"}));
  EXPECT_TRUE(rejects([&] { encode("2024-01-16,25%,2024-01-16\n"); }, {"\"kg\" held plain numbers"}));
}

TEST_F(Encoding, KeepsADoubtfulCategoryApartFromMissingOnes) {
  const Table table = Table::parse("land,y\nNA,1.5\nZA,2\n,3\nNone,4\nZA,5\n");
  const TableEncoding encoding = TableEncoding::learn(table, {.target = {"y"}});
  EXPECT_EQ(encoding.inputs[0].categories, (std::vector<std::string>{"NA", "ZA", "None", ""}));
  EXPECT_EQ(encoding.encode_inputs(Table::parse("n,land\n1,NA\n2,\n")), Array({2, 4}, {1, 0, 0, 0, 0, 0, 0, 1}));
}

TEST_F(Encoding, KeepsCodesApartThatAreOneNumber) {
  const Table table = Table::parse("icd,y\n250,1.5\n250.00,2\n042,3\n42,4\n3.1,5\n3.10,6\n");
  const TableEncoding encoding = TableEncoding::learn(table, {.target = {"y"}, .categorical = {"icd"}});
  EXPECT_EQ(encoding.inputs[0].categories, (std::vector<std::string>{"3.1", "3.10", "042", "42", "250", "250.00"}));
  EXPECT_EQ(encoding.encode_inputs(Table::parse("icd\n3.10\n3.100\n")),
            Array({2, 6}, {0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}));
}

TEST_F(Encoding, TellsLabelsApartThatRoundToOneFloat) {
  EXPECT_EQ(task_of("y", {"4000000001", "4000000002"}), Task::Binary);
  EXPECT_EQ(task_of("y", {"0", "1.00", "01"}), Task::Binary);
  const Table table =
      Table::parse("x,class\n1.5,4000000003\n2,4000000001\n3,4000000002\n4,4000000001\n5,4000000002\n6,4000000003\n");
  EXPECT_EQ(TableEncoding::learn(table, {.target = {"class"}}).encode(table).y.to_vector<std::int32_t>(),
            (std::vector{2, 0, 1, 0, 1, 2}));
}

TEST_F(Encoding, TellsInputsApartThatRoundToOneFloat) {
  const Table table = Table::parse(
      "stamp,at,zip,y\n1700000009,2024-01-15 00:00:00,90210,1.5\n1700000001,2024-01-15 00:01:00,90211,2\n"
      ",2024-01-15 00:00:30,90210,3\n");
  const TableEncoding encoding =
      TableEncoding::from_config(Config::parse(TableEncoding::learn(table, {.target = {"y"}}).to_config().dump()));
  const std::vector<float> x = encoding.encode_inputs(table).to_vector();
  EXPECT_EQ((std::vector{x[0], x[3], x[6], x[2]}), (std::vector<float>{8, 0, 4, 90210}));
  EXPECT_NEAR(x[4] * 86400, 60, 1e-3);
  EXPECT_EQ(encoding.encode_inputs(Table::parse("stamp,at,zip\n\"1,700,000,004\",45306,1\n")),
            Array({1, 3}, {3, 0, 1}));
  EXPECT_EQ(TableEncoding::learn(table, {.target = {"y"}, .numeric = {"stamp"}}).inputs[0].origin, 0);
}

// That version stored the codes 02.5 and 2.50 as the one category 2.5, took months for text, and NA for no value.
TEST_F(Encoding, OfVersion01GivesWhatItGave) {
  const std::filesystem::path folder = KERATA_DATA_RELEASED "/0.1";
  Model model = load_model(folder / "model.keras");
  const TableEncoding encoding = table_encoding(model).value();
  const Table table = Table::read(folder / "new.csv");
  const Array x = encoding.encode_inputs(table);
  // clang-format off
  EXPECT_EQ(x, Array({6, 14}, {30, 1, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 0, 1,
                               31, 1, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 1,
                               32, 0, 1, 0, 0, 0, 0, 1, 0, 1, 0, 0, 0, 1,
                               33, 0, 0, 0, 1, 0, 1, 0, 0, 0, 0, 0, 1, 0,
                               34, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 1, 0, 0,
                               35, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 1}));
  // clang-format on
  EXPECT_LT(relative_error(model.predict(x), load_npy(folder / "predictions.npy")), kOutputTolerance);
  EXPECT_EQ(encoding.encode(table).y.to_vector<std::int32_t>(), (std::vector{1, 1, 0, 2, 2}));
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
  EXPECT_TRUE(rejects([&] { TableEncoding::from_config(Config(config).set("version", 3)); }, {"version 3", "newer"}));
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
