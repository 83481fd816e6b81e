#include <cmath>
#include "core/format.h"
#include "kerata/predictor.h"
#include "kerata/table_model.h"
#include "serving/agree.h"

namespace kerata {
namespace {

using test::rejects;

struct Trained {
  explicit Trained(const std::string& target)
      : table(Table::parse(text())), encoding(TableEncoding::learn(table, {.target = {target}})) {
    const datasets::Examples examples = encoding.encode(table);
    model = dense_model({8}, encoding, examples);
    model.fit(examples.x, examples.y, {.verbose = 0});
  }

  static std::string text() {
    std::string rows = "Unit Price,region,share,day,stamp\n";
    for (int i = 0; i < 60; ++i) {
      rows += fmt::format("{}.25,{},{}%,2024-01-{:02},{}.5\n", i * 7 % 11,
                          std::array{"north", "\"a \"\"b\"\"; c\"", "Total"}[(i + 2) % 3], i * 5 % 17, 1 + i * 3 % 28,
                          1'700'000'000 + i * 13 % 29);
    }
    return rows;
  }

  const test::CapturedLog quiet;
  Table table;
  TableEncoding encoding;
  Model model;
};

TEST(RawRow, IsReadWithTheDecimalMarkAndDateOrderOfTheTraining) {
  const test::CapturedLog quiet;
  const Table table = Table::parse("x;day;y\n1,234;01/02/2024;1,5\n2,5;25/02/2024;2,5\n7,25;13/03/2024;4,5\n");
  const TableEncoding saved = TableEncoding::from_config(TableEncoding::learn(table, {.target = {"y"}}).to_config());
  const Array expected = saved.encode_inputs(table).slice(0, 1);
  EXPECT_FLOAT_EQ(expected.at(0), 1.234F);
  EXPECT_EQ(saved.encode_row({{"x", "1,234"}, {"day", "01/02/2024"}}), expected);
  EXPECT_EQ(saved.encode_row({{"x", 1.234}, {"day", "2024-02-01"}}), expected);
}

TEST(RawRow, GivesWhatTheSameRowOfTheTableDoes) {
  Trained trained("stamp");
  const Predictor predictor(trained.model);
  const Array outputs = trained.model.predict(trained.encoding.encode_inputs(trained.table));
  const auto expected = [&](std::int64_t row) { return trained.encoding.targets[0].origin + outputs.at(row); };
  const RowPrediction first = predictor.predict_row(
      {{"day", "2024-01-01"}, {"note", "ignored"}, {"region", "Total"}, {"share", "0%"}, {"unit_price", 0.25}});
  EXPECT_NEAR(first.values.at(0), expected(0), 1e-3);
  EXPECT_NEAR(first.values.at(0), 1.7e9, 100);
  const RowPrediction third =
      predictor.predict_row({{"Unit Price", "3,25"}, {"region", "a \"b\"; c"}, {"share", "10%"}, {"day", "07.01.2024"}},
                            {.decimal = ",", .date_order = "dmy"});
  EXPECT_NEAR(third.values.at(0), expected(2), 1e-3);
  EXPECT_TRUE(third.classes.empty());
}

TEST(RawRow, NamesTheClassAndFillsWhatIsMissing) {
  const Trained trained("region");
  const RowPrediction found =
      Predictor(trained.model).predict_row({{"Unit Price", NAN}, {"share", ""}, {"day", ""}, {"stamp", "NA"}});
  ASSERT_EQ(found.values.size(), 3);
  EXPECT_NEAR(found.values[0] + found.values[1] + found.values[2], 1, 1e-5);
  EXPECT_EQ(found.classes.at(0),
            trained.encoding.targets[0].categories[std::ranges::max_element(found.values) - found.values.begin()]);
}

TEST(RawRow, IsRefusedWithItsCause) {
  const Trained trained("region");
  const Predictor predictor(trained.model);
  const auto with = [&](const std::vector<NamedCell>& more) {
    std::vector<NamedCell> cells{{"share", "5%"}, {"day", "2024-01-02"}, {"stamp", 1.7e9}};
    cells.insert(cells.end(), more.begin(), more.end());
    predictor.predict_row(cells);
  };
  EXPECT_TRUE(rejects([&] { with({{"prize", 1}}); }, {"lacks", "Unit Price", "prize"}));
  EXPECT_TRUE(rejects([&] { with({{"Unit Price", "cheap"}}); }, {"Unit Price", "cheap"}));
  EXPECT_TRUE(rejects([&] { with({{"Unit Price", 1}, {"Unit Price", 2}}); }, {"twice"}));
  EXPECT_TRUE(rejects([&] { Predictor(Model(trained.model.inputs(), trained.model.outputs())).predict_row({}); },
                      {"not trained on a table"}));
}

}  // namespace

}  // namespace kerata
