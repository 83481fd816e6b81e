#include <algorithm>
#include <cmath>
#include <iterator>

#include "core/format.h"
#include "data/table/spelling.h"
#include "data/table/values.h"
#include "kerata/table_encoding.h"

namespace kerata {

std::string csv_cell(std::string text) {
  // A spreadsheet would run this as a formula.
  if (text.find_first_of("=+-@\t\r") == 0 && !tables::read_plain_number(text)) text.insert(0, "'");
  // With semicolons and tabs quoted too, it stays one cell whichever separator the spreadsheet expects.
  if (text.find_first_of(",;\t\"\r\n") == text.npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

namespace tables {
namespace {

void apply_softmax(std::span<float> logits) {
  const float most = *std::ranges::max_element(logits);
  float sum = 0;
  for (float& value : logits) sum += value = std::exp(value - most);
  for (float& value : logits) value /= sum;
}

// The probability of each class of one target, from a row of outputs.
std::vector<float> odds_of(const std::vector<EncodedColumn>& targets, std::size_t target, std::span<const float> row,
                           bool from_logits) {
  std::vector<float> odds(row.begin(), row.end());
  if (row.size() == targets.size()) odds = {from_logits ? 0 : 1 - row[target], row[target]};
  if (from_logits) apply_softmax(odds);
  odds.resize(
      targets[target].categories.size());  // A model from a file may have more outputs than the table has classes.
  return odds;
}

// Whether the targets are classes. If so, there must be outputs for them.
bool predicts_classes(const TableEncoding& encoding, std::size_t width) {
  const std::vector<EncodedColumn>& targets = encoding.targets;
  if (encoding.task == Task::Regression || targets.empty()) return false;
  if (width == targets.size() && encoding.task == Task::Binary) return true;
  if (targets.size() == 1 && width >= targets[0].categories.size()) return true;
  reject("the model has {} a row, too few for the {} classes of {}", counted(width, "output"),
         targets[0].categories.size(), shown(targets[0].name));
}

// Writes the cells of a line, and remembers whether a comma is due.
class CsvWriter {
 public:
  template <class Cell>
  void add(const Cell& cell) {
    fmt::format_to(std::back_inserter(text_), "{}{}", text_.empty() || text_.back() == '\n' ? "" : ",", cell);
  }
  void end_line() { text_ += '\n'; }
  std::string take() { return std::move(text_); }

 private:
  std::string text_;
};

// The likeliest class, then each class's probability. With several targets, only the second class has a column.
std::string classes_to_csv(const std::vector<EncodedColumn>& targets, std::vector<float> outputs, std::size_t width,
                           bool from_logits) {
  const std::size_t first_listed = targets.size() > 1 ? 1 : 0;
  CsvWriter csv;
  std::vector<std::vector<std::string>> names;
  for (const EncodedColumn& target : targets) {
    csv.add(csv_cell(target.name));
    std::ranges::transform(target.categories, std::back_inserter(names.emplace_back()), csv_cell);
    for (std::size_t i = first_listed; i < target.categories.size(); ++i) {
      csv.add(
          csv_cell(fmt::format("probability_{}{}", targets.size() > 1 ? target.name + "_" : "", target.categories[i])));
    }
  }
  csv.end_line();
  for (auto row = outputs.begin(); row != outputs.end(); row += width) {
    for (std::size_t t = 0; t < targets.size(); ++t) {
      const std::vector<float> odds = odds_of(targets, t, {row, width}, from_logits);
      csv.add(names[t][std::ranges::max_element(odds) - odds.begin()]);
      for (std::size_t i = first_listed; i < odds.size(); ++i) csv.add(odds[i]);
    }
    csv.end_line();
  }
  return csv.take();
}

}  // namespace
}  // namespace tables

RowPrediction TableEncoding::interpret(std::span<const float> outputs, bool from_logits) const {
  RowPrediction found;
  if (!tables::predicts_classes(*this, outputs.size())) {
    for (std::size_t i = 0; i < outputs.size(); ++i)
      found.values.push_back((outputs.size() == targets.size() ? targets[i].origin : 0) + outputs[i]);
    return found;
  }
  for (std::size_t t = 0; t < targets.size(); ++t) {
    const std::vector<float> odds = tables::odds_of(targets, t, outputs, from_logits);
    found.classes.push_back(targets[t].categories[std::ranges::max_element(odds) - odds.begin()]);
    found.values.insert(found.values.end(), odds.begin() + (task == Task::Binary ? 1 : 0), odds.end());
  }
  return found;
}

std::string TableEncoding::to_csv(const Array& predictions, bool from_logits) const {
  const std::vector<float> outputs = predictions.to_vector();
  const auto width = static_cast<std::size_t>(predictions.shape().slice(1).elements());
  const bool one_each = width == targets.size();
  if (tables::predicts_classes(*this, width)) return tables::classes_to_csv(targets, outputs, width, from_logits);
  tables::CsvWriter csv;
  for (std::size_t i = 0; i < width; ++i) csv.add(one_each ? csv_cell(targets[i].name) : fmt::format("output_{}", i));
  csv.end_line();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const double origin = one_each ? targets[i % width].origin : 0;
    origin != 0 ? csv.add(origin + outputs[i]) : csv.add(outputs[i]);
    if ((i + 1) % width == 0) csv.end_line();
  }
  return csv.take();
}

std::string TableEncoding::describe() const {
  std::string text = fmt::format("Inputs: {} from {}", tables::counted(width(), "number"),
                                 tables::counted(std::ssize(inputs), "column"));
  if (tokens)
    text =
        fmt::format("Input: the text of {}, as up to {} tokens", tables::shown(inputs.at(0).name), tokens->max_length);
  constexpr int kMostListed = 12;
  for (int listed = 0; const EncodedColumn& input : inputs) {
    if (!input.words.empty())
      text += fmt::format("\n  {} holds sentences, taken by {}", tables::shown(input.name),
                          tables::counted(input.width(), "word"));
    if (input.categories.empty() || ++listed > kMostListed) continue;
    std::vector<std::string> names = input.categories;
    const bool has_missing = std::erase(names, "") > 0;
    text += fmt::format("\n  {} has {}: {}{}", tables::shown(input.name),
                        tables::counted(input.width(), "category", "categories"), tables::shown(names, 6),
                        has_missing ? ", and one for missing values" : "");
  }
  std::vector<std::string> names;
  names.reserve(targets.size());
  for (const EncodedColumn& target : targets) names.push_back(target.name);
  if (names.empty()) return text;
  text += fmt::format("\n{}: {}, ", names.size() == 1 ? "Target" : "Targets", tables::shown(names));
  if (task == Task::Regression) return text + (names.size() == 1 ? "a number" : "numbers");
  if (names.size() > 1) return text + "each with two classes";
  return text + fmt::format("with {} classes: {}", targets[0].categories.size(), tables::shown(targets[0].categories));
}

}  // namespace kerata
