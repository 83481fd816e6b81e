#include <zlib.h>

#include <cmath>
#include <sstream>

#include "core/file.h"
#include "core/random.h"
#include "kerata/table.h"
#include "support/testing.h"

namespace kerata::test {
namespace {

// Such as "a=1,2 b=x,?": the names, and each cell as it was understood.
std::string understood(const std::string& bytes, const TableOptions& options = {}) {
  const Table table = Table::parse(bytes, options, "t.csv");
  std::ostringstream out;
  out.precision(7);
  for (std::size_t i = 0; i < table.columns().size(); ++i) {
    out << (i > 0 ? " " : "") << table.columns()[i].name << '=';
    const bool is_text = table.columns()[i].kind == ColumnKind::Text;
    const Categories text = table.categories(i);
    for (std::int64_t row = 0; row < table.rows(); ++row) {
      out << (row > 0 ? "," : "");
      if (is_text ? text.codes[row] == Categories::kMissing : std::isnan(table.numbers(i)[row])) {
        out << '?';
      } else if (is_text) {
        out << text.names[text.codes[row]];
      } else {
        out << table.numbers(i)[row];
      }
    }
  }
  return out.str();
}

::testing::AssertionResult table_is_refused(const std::string& bytes, std::vector<std::string> parts,
                                            const TableOptions& options = {}) {
  parts.emplace_back("t.csv");
  return rejects([&] { understood(bytes, options); }, parts);
}

// Latin-1, with zero bytes to make each character `size` wide.
std::string widened(const std::string& text, std::size_t size, bool big_endian) {
  std::string wide;
  for (const char c : text) wide += big_endian ? std::string(size - 1, '\0') + c : c + std::string(size - 1, '\0');
  return wide;
}

TEST(TableForms, EachWayOfSavingGivesTheSameCells) {
  const std::string latin = "city,kg,n\nZ\xFCrich,1.5,3\nLyon,-1234.25,\nZ\xFCrich,0.125,7\n";
  const std::string rows = "Zürich,1.5,3\nLyon,-1234.25,\nZürich,0.125,7\n";
  const std::string clean = "city,kg,n\n" + rows;
  for (const std::string& bytes : std::vector<std::string>{
           clean,
           "\xEF\xBB\xBF" + clean,
           "\xFF\xFE" + widened(latin, 2, false),
           "\xFE\xFF" + widened(latin, 2, true),
           std::string("\xFF\xFE\0\0", 4) + widened(latin, 4, false),
           "city,kg,n\r\nZürich,1.5,3\rLyon,-1234.25,\nZürich,0.125,7",
           "city;kg;n\nZürich;1,5;3\nLyon;-1.234,25;NA\nZürich;0,125;7\n;;\n;;\n",
           "sep=;\ncity;kg;n;\nZürich;1,5;3;\nLyon;−1\u00A0234,25;#N/A;\nZürich;0,125;7\n",
           "city\tkg\tn\nZürich\t1.5\t3\nLyon\t(1,234.25)\t\nZürich\t12.5%\t7\n",
           "city|kg|n\nZürich|$1.50|３\nLyon|1'234.25-|?\nZürich|1.25E-1|+7.0\n",
           "  city        kg   n\n  Zürich     1.5   3\n  Lyon  -1234.25 nan\n  Zürich\t.125   7  \n",
           "# city kg n\nZürich 1,5 3\nLyon -1234,25 null\n# halfway\nZürich 0,125 7\n",
           "\"city\",\"kg\",\"n\"\n\"Zürich\",\"1,5\",\"3\"\n\"Lyon\",\"-1234,25\",\"\"\n\"Zürich\",\"0,125\",\"7\"\n",
           "city , kg , n\nZürich , 1.5, 3\n \"Lyon\" , -1234.25, \nZu\u0308rich, 0.125, 7\n",
           "city,kg,n\nZürich,1.5,3,\nLyon,-1234.25,,\nZÜRICH,0.125,7,\n",
           std::string("Weights, by city\nMade 2024-01-15\n\ncity,kg,n\n\nZürich,1.5,3\n   ") +
               "\nLyon,-1234.25,\n,,\nZürich,0.125,7\n\n",
           "Report,,\n,,\nWhere,How much,\ncity,kg,n\n,[kg],(count)\n" + rows + "Total,-1232.625,10\nSource: scales\n",
           "```csv\n" + clean + "```\n",
           "# Exported: 2024-01-15\n" + clean + "\x1A",
           "city,kg,n\nZürich,1.5,3\ncity,kg,n\nLyon,-1234.25,\nZürich,0.125,7\n",
       }) {
    EXPECT_EQ(understood(bytes), "city=Zürich,Lyon,Zürich kg=1.5,-1234.25,0.125 n=3,?,7") << bytes;
  }
}

TEST(TableForms, RowsWithNoHeaderAreAllData) {
  for (const char* bytes :
       {"1.5,2\n3.25,4\n", "1,5;2\n3,25;4\n", "1,5 2\n3,25 4\n", "1,5\t2\n3,25\t4", "A title\n\n1.5,2\n3.25,4",
        "A title;\n1,5;2\n3,25;4", "1.500000000000000000e+00 2e0\n3.25e0 4e0\n"}) {
    EXPECT_EQ(understood(bytes), "column 0=1.5,3.25 column 1=2,4") << bytes;
  }
  EXPECT_EQ(understood("ann,NA\nbob,2\nbob,3\n"), "column 0=ann,bob,bob column 1=?,2,3");
  EXPECT_EQ(understood("a,x\nb,y\na,y\n"), "column 0=a,b,a column 1=x,y,y");
  EXPECT_EQ(understood("p,q\nb,y\na,y\n"), "p=b,a q=y,y");
  EXPECT_EQ(understood("p,q\nb,y\n", {.header = false}), "column 0=p,b column 1=q,y");
}

TEST(TableForms, HeadersMayBeOddlyNamed) {
  EXPECT_EQ(understood(",a,a\n0,1,2\n"), "column 0=0 a=1 a (2)=2");
  EXPECT_EQ(understood("0,1,2,3,4\n5,6,7,8,9\n"), "0=5 1=6 2=7 3=8 4=9");
  EXPECT_EQ(understood("land,2023,2024\nPeru,1,2\n", {.header = true}), "land=Peru 2023=1 2024=2");
  EXPECT_EQ(understood("land,2023,2024\nPeru,1,2\n", {.known_names = {"Land"}}), "land=Peru 2023=1 2024=2");
  EXPECT_EQ(understood("top speed  home town\n      1.5  New York\n        2  Lyon\n"),
            "top speed=1.5,2 home town=New York,Lyon");
  EXPECT_EQ(understood("top speed\n1.5\n2\n"), "top speed=1.5,2");
  EXPECT_EQ(understood("#,x\n1,2\n"), "#=1 x=2");
}

TEST(TableForms, QuotesHoldSeparatorsLineEndsAndQuotes) {
  EXPECT_EQ(
      understood("t,n\n\"a,b\",1\n\"c\r\nd\",2\n\"e \"\"f\"\"\",3\n5\" nail,4\n\"Big\" Joe,5\n\"g \\\"h\\\"\",6\n"),
      "t=a,b,c d,e \"f\",5\" nail,\"Big\" Joe,g \"h\" n=1,2,3,4,5,6");
  EXPECT_EQ(understood("tags,n\na;b,1\nc;d,2\n"), "tags=a;b,c;d n=1,2");
  EXPECT_TRUE(table_is_refused("t,n\n\"a\nb\",1\nc,x,2\nd,3\n", {"line 4 has 3"}));
  EXPECT_TRUE(table_is_refused("t,n\na,1\n\"b,2\nc,3\n\"d\",4\n", {"line 3, column 0", "quote"}));
}

TEST(TableForms, DatesAreASpreadsheetsDayNumbers) {
  for (const char* dates :
       {"2024-01-15\n2024-02-03", "2024/1/15\n2024/2/3", "15.01.2024\n03.02.2024", "15/01/2024\n03/02/2024",
        "1/15/24\n2/3/24", "15 Jan 2024\n3-Feb-24", "\"January 15, 2024\"\nFeb 3 2024", "45306\n45325",
        "2024-01-15T01:00:00+01:00\n2024-02-03 12:00 AM"}) {
    EXPECT_EQ(understood(std::string("d\n") + dates, {.separator = "tab"}), "d=45306,45325") << dates;
  }
  EXPECT_EQ(understood("d,n\n2024-01-15 18:00,1\n"), "d=45306.75 n=1");
}

TEST(TableAmbiguity, TheMessageNamesTheFlagThatSettlesIt) {
  const std::string thousands = "a;b\n7;2\n1,234;3\n";
  EXPECT_TRUE(table_is_refused(thousands, {"line 3", "column \"a\"", "1234 or 1.234", "--decimal"}));
  EXPECT_EQ(understood(thousands, {.decimal = "comma"}), "a=7,1.234 b=2,3");
  EXPECT_EQ(understood(thousands, {.decimal = "point"}), "a=7,1234 b=2,3");

  const std::string dates = "d,n\n01/02/2024,1\n";
  EXPECT_TRUE(table_is_refused(dates, {"line 2", "column \"d\"", "--date-order"}));
  EXPECT_EQ(understood(dates, {.date_order = "dmy"}), "d=45323 n=1");
  EXPECT_EQ(understood(dates, {.date_order = "mdy"}), "d=45293 n=1");

  const std::string two_headers = "age,weight\nyears,kg\n1,2\n3,4\n";
  EXPECT_TRUE(table_is_refused(two_headers, {"line 1 and line 2", "--skip-rows 0", "--skip-rows 1"}));
  EXPECT_EQ(understood(two_headers, {.skip_rows = 0}), "age=1,3 weight=2,4");
  EXPECT_EQ(understood(two_headers, {.skip_rows = 1}), "years=1,3 kg=2,4");

  const std::string one_column = "x\n1,5\n2,25\n";
  EXPECT_TRUE(table_is_refused(one_column, {"line 1 has 1 column", "line 2 has 2", "--separator"}));
  EXPECT_EQ(understood(one_column, {.separator = "semicolon"}), "x=1.5,2.25");

  const std::string typo = "a,b\n1,2\n3,n.d.\n5,6\n";
  EXPECT_TRUE(table_is_refused(typo, {"line 3", "column \"b\"", "\"n.d.\"", "--missing", "--categorical"}));
  EXPECT_EQ(understood(typo, {.missing = {"N.D.", "5.0"}}), "a=1,3,? b=2,?,6");
}

TEST(TableEncodings, AreStatedAndNeverGuessed) {
  const std::string greek = "t,n\nx,1\n\xED\xE1\xE9,2\n";
  EXPECT_TRUE(table_is_refused(greek, {"line 3", "0xED", "UTF-8", "--encoding"}));
  EXPECT_EQ(understood(greek, {.encoding = "windows-1253"}), "t=x,ναι n=1,2");
  EXPECT_TRUE(table_is_refused(greek, {"line 3", "ascii", "--encoding"}, {.encoding = "ascii"}));
  EXPECT_TRUE(table_is_refused("t,n\n1,\xC3", {"line 2", "0xC3", "--encoding"}));
  EXPECT_EQ(understood("\xEF\xBB\xBFt,n\né,1\n", {.encoding = "windows-1253"}), "t=é n=1");
  for (const bool big_endian : {false, true}) {
    const std::string unmarked = widened("t,n\nx,1\n", 2, big_endian);
    EXPECT_TRUE(table_is_refused(unmarked, {"--encoding"}));
    EXPECT_EQ(understood(unmarked, {.encoding = big_endian ? "utf-16be" : "utf-16le"}), "t=x n=1");
  }
}

TEST(TableFooters, ATotalIsLeftOutOnlyIfItAddsUp) {
  const std::string rows = "kind,minutes\nannular,4\npartial,9\nhybrid,3\n", read = "kind=annular,partial,hybrid";
  EXPECT_EQ(understood(rows + "Total,16\n"), read + " minutes=4,9,3");
  EXPECT_EQ(understood(rows + "total,7\nFrom an almanac\n"), read + ",total minutes=4,9,3,7");
  EXPECT_EQ(understood(rows + "total,7\ntotal,90\n"), read + ",total,total minutes=4,9,3,7,90");
  EXPECT_EQ(understood("kind,minutes\ntotal,7\n"), "kind=total minutes=7");
  EXPECT_EQ(understood("n,kg\n1,4\n2,9\nSum,80\n"), "n=1,2 kg=4,9");
  EXPECT_EQ(understood("k;kg\na;1.200\nb;0,5\nSumme;1.200,5\n"), "k=a,b kg=1200,0.5");
  EXPECT_EQ(understood("n,t\n1,a\n2,\"b\nc\"\n"), "n=1,2 t=a,b c");

  const std::string doubtful = rows + "Total,80\r\nFrom an almanac\r\n\r\n";
  EXPECT_TRUE(table_is_refused(doubtful, {"line 5", "--skip-footer 2 to leave", "--skip-footer 1 to keep"}));
  EXPECT_EQ(understood(doubtful, {.skip_footer = 2}), read + " minutes=4,9,3");
  EXPECT_EQ(understood(doubtful, {.skip_footer = 1}), read + ",Total minutes=4,9,3,80");
  EXPECT_EQ(understood(rows + "Total,16\n", {.skip_footer = 0}), read + ",Total minutes=4,9,3,16");
}

TEST(TableForms, MonthsQuartersAndWeeksAreTheirFirstDays) {
  for (const char* dates :
       {"2024-01\n2024-04", "2024/1\n2024/4", "01/2024\n4/2024", "Jan 2024\nApril 2024", "2024-Jan\nApr-2024",
        "2024M01\n2024M04", "2024-Q1\n2024Q2", "Q1 2024\nQ2/2024", "2024-W01\n2024W14"}) {
    EXPECT_EQ(understood(std::string("d\n") + dates, {.separator = "tab"}), "d=45292,45383") << dates;
  }
  EXPECT_EQ(understood("part,n\n4711-05,1\n2024-13,2\n"), "part=4711-05,2024-13 n=1,2");
  EXPECT_EQ(understood("shop,2024-01,2024-02\nNorth,1,2\n"), "shop=North 2024-01=1 2024-02=2");
}

TEST(TableForms, RowNamesAsRWritesThemAreLeftOut) {
  for (const char* bytes : {"\"kg\" \"pet\"\n\"Rex\" 30 \"dog\"\n\"Tom\" 4 \"cat\"\n",
                            "\"kg\",\"pet\"\n\"7\",30,\"dog\"\n\"2\",4,\"cat\"\n", "kg pet\n1 30 dog\n2 4 cat\n",
                            "kg\tpet\nRex\t30\tdog\nTom\t4\tcat\n"}) {
    EXPECT_EQ(understood(bytes), "kg=30,4 pet=dog,cat") << bytes;
  }
}

TEST(TableForms, SpacesAndTabsMayBeMixed) {
  EXPECT_EQ(understood("1.5  20\t\"a b\"\n2.5  ?\t\"c\"\n3  7\t\"d\"\n4  8\t\"e\"\n"),
            "column 0=1.5,2.5,3,4 column 1=20,?,7,8 column 2=a b,c,d,e");
  EXPECT_EQ(understood("box\tn\n1 2 3\t5\n4 5 6\t7\n7 8 9\t9\n1 1 1\t2\n"), "box=1 2 3,4 5 6,7 8 9,1 1 1 n=5,7,9,2");
}

TEST(TableForms, ARowThatHoldsTheTargetsNameIsNoHeader) {
  EXPECT_EQ(understood("kg,ok\n1,y\n2,n\n3,y\n", {.known_names = {"y"}}), "kg=1,2,3 ok=y,n,y");
  EXPECT_EQ(understood("kg,ok\n1,n\n2,n\n3,y\n4,n\n", {.known_names = {"y"}}), "kg=1,2,3,4 ok=n,n,y,n");
}

TEST(TableAmbiguity, OtherCellsSettleItWhereTheyCan) {
  EXPECT_EQ(understood("a;b\n1.234;0,5\n"), "a=1234 b=0.5");
  EXPECT_EQ(understood("a;b\n1.234;0.5\n"), "a=1.234 b=0.5");
  EXPECT_EQ(understood("a;b\n1.234;0,5\n2.5;1\n"), "a=1.234,2.5 b=0.5,1");
  EXPECT_EQ(understood("a,b\n1.234,5\n"), "a=1.234 b=5");
  EXPECT_EQ(understood("a,b\n\"1,234\",5\n\"1,234,567\",6\n"), "a=1234,1234567 b=5,6");
  EXPECT_EQ(understood("a,b\n01/02/2024,13/02/2024\n"), "a=45323 b=45335");
}

TEST(TableRefusals, DifferentWidthsAreReportedWithBothCounts) {
  EXPECT_TRUE(table_is_refused("a,b,c\n1,2,3,4\n5,6,7,8\n", {"header on line 1 has 3", "line 2 has 4"}));
  EXPECT_TRUE(table_is_refused("a,b,c\n\n1,2\n5,6\n", {"header on line 1 has 3", "line 3 has 2"}));
  EXPECT_TRUE(table_is_refused("a,b,c\nw,x,y,z\nz,y,x,w\n", {"header on line 1 has 3", "line 2 has 4"}));
  EXPECT_TRUE(table_is_refused("a,b,c\n1,2,3\n4,5\n6,7,8\n", {"line 3 has 2", "header on line 1 has 3"}));
  EXPECT_TRUE(table_is_refused("a,b,c\n1,2,3\n4,5,6\n7", {"line 4 has 1", "header on line 1 has 3"}));
  EXPECT_TRUE(table_is_refused("1,2\n3,4,5\n6,7,8\n", {"line 1 has 2", "line 2 has 3"}));
}

TEST(TableRefusals, WhatIsNoTableIsNamed) {
  EXPECT_TRUE(table_is_refused("\n \n,,\n", {"no rows"}));
  EXPECT_TRUE(table_is_refused("a,b\n", {"header on line 1 but no rows"}));
  EXPECT_TRUE(table_is_refused("PK\x03\x04...", {"workbook", "save it as CSV"}));
  EXPECT_TRUE(table_is_refused("% Pets\n\n@RELATION pets\n@attribute kg real\n@data\n1\n", {"ARFF", "save it as CSV"}));
  EXPECT_TRUE(table_is_refused(std::string(100, '\x01'), {"binary"}));
  EXPECT_TRUE(table_is_refused("a,b\n1,-inf\n", {"line 2", "column \"b\"", "too large"}));
  EXPECT_TRUE(table_is_refused("a,b\n1,1e39\n", {"line 2", "too large"}));
  EXPECT_TRUE(table_is_refused("a,b\n1,2\n", {"--encoding", "klingon"}, {.encoding = "klingon"}));
  EXPECT_TRUE(table_is_refused("a,b\n1,2\n", {"--separator", "ab"}, {.separator = "ab"}));
}

TEST(TableRefusals, LimitsAreStated) {
  EXPECT_TRUE(table_is_refused("1" + std::string(100'000, ','), {"line 1", "100000 columns"}, {.separator = ","}));
  EXPECT_TRUE(table_is_refused("a,b\n1," + std::string((1 << 20) + 1, 'x'), {"line 2, column 1", "1 MiB"}));
}

TEST(TableCells, AFaultyColumnStopsOnlyThoseWhoAskForIt) {
  const Table table = Table::parse("a,b\n1,2\n3,x\n5,6\n");
  EXPECT_EQ(table.numbers(0)[2], 5);
  EXPECT_EQ(table.categories(1).names, (std::vector<std::string>{"2", "x", "6"}));
}

TEST(TableCells, CodesWithSomeNumbersAreTextAndShortOnesKeepTheirCase) {
  EXPECT_EQ(understood("k,g\n0,Aa\n3+,AA\n1.0,No\n3+,NO.\n1,None\n3+,NA\n"), "k=0,3+,1,3+,1,3+ g=Aa,AA,No,No,None,?");
  EXPECT_EQ(understood("n,g\n1,a\nNone,None\n"), "n=1,? g=a,?");
}

TEST(TableCells, NumbersEqualThoseOfStrtod) {
  RandomStream random(1);
  std::string text = "x\n";
  std::vector<float> expected;
  for (int i = 0; i < 2000; ++i) {
    std::string number = std::to_string(random.bits() >> random.below(64));
    number.insert(random.below(number.size() + 1), ".");
    if (i % 3 == 0) number += "e-" + std::to_string(random.below(30));
    expected.push_back(static_cast<float>(std::strtod(number.c_str(), nullptr)));
    text += number + "\n";
  }
  const Table table = Table::parse(text);
  EXPECT_TRUE(std::ranges::equal(table.numbers(0), expected));
}

TEST(TableCells, ColumnsAreSelectedByNameOrNumber) {
  const Table table = Table::parse("Fixed Acidity,\"a,b\",0,last\n1,2,3,4\n", {.header = true});
  using Places = std::vector<std::size_t>;
  EXPECT_EQ(table.select({"fixed_acidity", "a,b", "0", "-1"}), (Places{0, 1, 2, 3}));
  EXPECT_EQ(table.select({"last, 1", "3"}), (Places{3, 1}));
  EXPECT_TRUE(rejects([&] { table.select({"4"}); }, {"no column \"4\"", "0 to 3", "\"last\""}));
}

TEST(TableFiles, AreReadPlainOrGzippedAndDescribed) {
  const TemporaryFolder folder;
  std::string text = "Report\nkg;city\n;Lyon\n";
  for (int i = 0; i < 999; ++i) text += "1,5;Lyon\n";
  write_file(folder / "t.csv", text);
  gzFile packed = gzopen((folder / "t.csv.gz").c_str(), "wb");
  gzputs(packed, text.c_str());
  gzclose(packed);
  for (const char* name : {"t.csv", "t.csv.gz"}) {
    EXPECT_EQ(
        Table::read(folder / name).describe(),
        (folder / name).string() +
            ": 1000 rows and 2 columns, separated by semicolons, with decimal commas, in UTF-8, with the header on "
            "line 2\n  left out: 1 line above the table, from \"Report\"\n  numbers (1): \"kg\"\n  text (1): "
            "\"city\"\n  missing values (1): 1 in \"kg\"");
  }
  EXPECT_TRUE(rejects([&] { Table::read(folder / "none.csv"); }, {"none.csv", "No such file"}));
}

}  // namespace
}  // namespace kerata::test
