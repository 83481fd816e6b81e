#include "core/format.h"
#include "core/random.h"
#include "kerata/table.h"
#include "support/testing.h"

namespace kerata::test {
namespace {

std::int64_t rows_in(const std::string& text, const TableOptions& options = {}) {
  return Table::parse(text, options).rows();
}

// Their sums are 52 and 21.5, and their means 6.5 and 2.6875.
std::string eight_rows() { return "a,5,2.5\nb,9,3\nc,4,1.25\nd,8,4\ne,7,2\nf,6,3.5\ng,3,2.25\nh,10,3\n"; }
std::string shops() { return "shop,n,kg\n" + eight_rows(); }

TEST(SummaryRows, AtTheEndAreLeftOutWhateverTheyAreCalled) {
  for (const char* last : {",52,21.5\n", "合計,52,21.5\n", "All,52,21.5\nMean,6.5,2.6875\n", "Average,6.5,2.69\n"})
    EXPECT_EQ(rows_in(shops() + last), 8) << last;
  EXPECT_EQ(rows_in("n,kg\n5,2\n9,3\n4,1\n8,4\n7,2\n6,3\n39,15\n"), 6);
  EXPECT_EQ(Table::parse("n,kg\n5,2\n9,3\n4,1\n8,4\n7,2\n6,3\nYhteensä,15\n").numbers(0).size(), 6U);
  EXPECT_NE(Table::parse(shops() + ",52,21.5\n").describe().find("1 row of totals or means, on line 10"),
            std::string::npos);
  EXPECT_EQ(rows_in(shops() + ",52,21.5\n", {.skip_footer = 0}), 9);
}

TEST(SummaryRows, InDoubtAreRefused) {
  for (const char* last : {"All,52,2.4\n", "i,6.5,2.6875\n", "Average,7,3\n"}) {
    EXPECT_TRUE(rejects([&] { rows_in(shops() + last); }, {"line 10", "--skip-footer 1 to leave", "0 to keep"}))
        << last;
  }
  const std::string statistics = shops() + "All,52,21.5\nMost,10,4\n";
  EXPECT_TRUE(rejects([&] { rows_in(statistics); }, {"line 10", "--skip-footer 2 to leave", "0 to keep"}));
  EXPECT_EQ(rows_in(statistics, {.skip_footer = 2}), 8);
}

TEST(SummaryRows, BetweenRowsAreLeftOutIfEachAddsUp) {
  const auto twice = [](const std::string& first, const std::string& second) {
    return shops() + first + "\n" + eight_rows() + second + "\n";
  };
  EXPECT_EQ(rows_in(twice("Subtotal,52,21.5", "Subtotal,52,21.5")), 16);
  EXPECT_EQ(rows_in(twice("East Total,52,21.5", "West Total,52,21.5\nGrand Total,104,43")), 16);
  EXPECT_EQ(rows_in(twice("Total fat,5,2", "Total fat,8,3")), 18);
  for (const std::string& text : {twice("Subtotal,50,20", "Subtotal,50,20"), twice("小計,52,21.5", "小計,52,21.5")}) {
    EXPECT_TRUE(rejects([&] { rows_in(text); }, {"line 10", "subtotal", "--skip-footer 0"})) << text;
    EXPECT_EQ(rows_in(text, {.skip_footer = 0}), 18);
  }
}

TEST(SummaryRows, AreNotSeenInTinyOrSparseTables) {
  EXPECT_EQ(rows_in("x,y\n1,2\n2,4\n3,6\n"), 3);
  EXPECT_EQ(rows_in("x,y\n1,3\n1,3\n2,6\n4,12\n8,24\n16,48\n"), 6);
  EXPECT_EQ(rows_in("a,b\n-1,-1\n1,-1\n-1,1\n1,1\n0,0\n0,0\n"), 6);
  EXPECT_EQ(rows_in("k,grade,n\na,Good,9\nb,Poor,1\na,Good,8\nb,Poor,2\na,Good,7\nb,Average,5\n"), 6);
  RandomStream random(3);
  for (int round = 0; round < 1000; ++round) {
    const auto rows = std::int64_t{2} + random.below(30);
    const auto columns = 2 + random.below(8), one_in = 1 + random.below(10), most = 2 + random.below(20);
    std::string text;
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::size_t i = 0; i < columns; ++i)
        text += fmt::format("{}{}", random.below(one_in) == 0 ? random.below(most) : 0, i + 1 < columns ? ',' : '\n');
    }
    ASSERT_EQ(rows_in(text, {.header = false}), rows) << text;
  }
}

TEST(RowsLeftOut, AreNamedByTheirLines) {
  const std::string text = "a,b\n1,2\n,\n# checked\n3,4\n,\n";
  const std::string described = Table::parse(text).describe();
  for (const char* part : {"2 empty rows, on lines 3, 6", "1 comment, on line 4"})
    EXPECT_NE(described.find(part), std::string::npos) << described;
  EXPECT_EQ(rows_in(text, {.keep_empty_rows = true}), 3);
}

}  // namespace
}  // namespace kerata::test
