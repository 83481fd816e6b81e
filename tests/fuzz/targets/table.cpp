#include <algorithm>
#include <cmath>
#include <string>

#include "fuzz/fuzz.h"
#include "kerata/log.h"
#include "kerata/table_encoding.h"

void fuzz(std::string_view input) {
  using kerata::test::require;
  kerata::set_logger({});
  // The length picks the options, so that every seed is a plain table.
  kerata::TableOptions options;
  if (input.size() % 7 == 0) options.header = input.size() % 2 == 0;
  if (input.size() % 11 == 0) options.skip_rows = input.size() % 3;
  if (input.size() % 17 == 0) options.skip_footer = input.size() % 3;
  if (input.size() % 5 == 0) options.encoding = "windows-1252";
  if (input.size() % 13 == 0) options.separator = input.size() % 2 == 0 ? "spaces" : "comma";
  const auto table = kerata::Table::parse(std::string(input), options);
  require(table.rows() > 0 && !table.describe().empty());
  require(std::ssize(table.categories(0).codes) == table.rows());

  const auto encoding = kerata::TableEncoding::learn(table, {.target = {"-1"}});
  require(kerata::TableEncoding::from_config(kerata::Config::parse(encoding.to_config().dump())) == encoding);
  const auto [x, y] = encoding.encode(table);
  require(x.rows() == y.rows() && x.rows() <= table.rows());
  require(std::ranges::all_of(x.values(), [](float value) { return std::isfinite(value); }));
}
