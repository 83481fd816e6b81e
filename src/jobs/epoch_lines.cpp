#include "jobs/epoch_lines.h"

#include <charconv>
#include <cmath>
#include <optional>
#include <sstream>

namespace kerata::jobs {
namespace {

// Nothing if this is another line, or one within an epoch of unknown length ("12/?").
std::optional<double> epochs_done(const std::string& line) {
  if (!line.starts_with("Epoch ")) return std::nullopt;
  std::istringstream words(line.substr(line.find(' ')));
  int epoch = 0, epochs = 0, step = 0, steps = 0;
  char mark = 0;
  if (!(words >> epoch >> mark >> epochs >> mark >> step >> mark >> steps) || epoch < 1 || steps < 1)
    return std::nullopt;
  return epoch - 1 + static_cast<double>(step) / steps;
}

}  // namespace

std::vector<Reading> readings_in(std::string_view log) {
  std::vector<Reading> readings;
  std::istringstream lines{std::string(log)};
  for (std::string line; std::getline(lines, line);) {
    const std::optional<double> epoch = epochs_done(line);
    if (!epoch) continue;
    std::istringstream words(line);
    std::string before;
    for (std::string word; words >> word; before = word) {
      if (before != "-" || word.size() < 2 || !word.ends_with(':')) continue;
      const std::string name = word.substr(0, word.size() - 1);
      double value = 0;
      if (words >> word && std::from_chars(word.data(), word.data() + word.size(), value).ec == std::errc() &&
          std::isfinite(value)) {
        readings.push_back({*epoch, name, value});
      }
    }
  }
  return readings;
}

}  // namespace kerata::jobs
