#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// When two cells mean the same, and how messages show them.
namespace kerata::tables {

bool equal_ignoring_case(std::string_view a, std::string_view b);

// A cell's text: quotes undoubled, accents composed, invisible characters dropped, and white space made one space.
std::string tidy(std::string_view cell);
// Tidy text without its case, and with full-width letters and the like made plain.
std::string fold(std::string_view text);

// Equal for "Fixed Acidity", "fixed_acidity" and "fixedAcidity".
std::string name_key(std::string_view name);
// Equal for "Gold" and "gold.", and for "12" and "12.0". In codes of one or two letters, such as "Aa", case counts, and
// so do the other zeros of a number: "1.1", "1.10" and "01.1" may be three codes.
std::string category_key(std::string_view name);
// The same, but equal for all spellings of a number.
std::string value_key(std::string_view name);

// Whether a capital follows a small letter, which typing in another case does not bring about.
bool has_inner_capital(std::string_view name);
// Letters in pairs, as in "BbCc", where a capital is a dominant allele.
bool is_genotype(std::string_view name);

// Whether a spelling of a missing value is also a word or a code, as "NA" and "nil" are, and "#N/A" is not.
bool may_be_a_name(std::string_view marker);

class MissingValues {
 public:
  explicit MissingValues(std::vector<std::string> extra = {});

  bool contains(std::string_view cell) const;
  // Whether a number, such as -999, was named as missing.
  bool contains(double number) const {
    for (const double marker : numbers_) {
      if (marker == number) return true;
    }
    return false;
  }
  bool was_given(std::string_view cell) const;

 private:
  std::vector<std::string> extra_;
  std::vector<double> numbers_;
};

// In quotes, on one line, and cut short if it is long.
std::string shown(std::string_view text);
// The first few, each shown, and how many more there are.
std::string shown(const std::vector<std::string>& texts, std::size_t most = 8);
// Such as "1 row" and "2 rows".
std::string counted(std::int64_t count, std::string_view one, std::string_view many = "");

}  // namespace kerata::tables
