#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <set>

#include "core/format.h"
#include "data/table/spelling.h"
#include "kerata/table_encoding.h"

namespace kerata {
namespace tables {
namespace {

// From 2 on, categories may be codes of one value, such as "1.1" and "1.10", or words such as "NA", and numbers
// may have an origin and a unit, and text may be words or tokens.
constexpr int kEncodingVersion = 2;
constexpr auto kUnitNames = std::to_array<std::string_view>({"plain", "percent", "date"});

Config columns_to_config(const std::vector<EncodedColumn>& columns) {
  Config::List list;
  for (const EncodedColumn& column : columns) {
    Config config = Config::Object{{"name", column.name}, {"position", column.position}, {"fill", double{column.fill}}};
    if (column.origin != 0) config.set("origin", column.origin);
    if (column.unit) config.set("unit", std::string(kUnitNames.at(static_cast<std::size_t>(*column.unit))));
    const std::vector<std::string>& categories = column.categories;
    if (!categories.empty()) config.set("categories", Config::List(categories.begin(), categories.end()));
    if (!column.words.empty()) config.set("words", Config::List(column.words.begin(), column.words.end()));
    list.push_back(std::move(config));
  }
  return list;
}

EncodedColumn column_from_config(const Config& config) {
  EncodedColumn column{.name = config.at("name").as_string(), .position = config.at("position").as_integer()};
  if (const Config* categories = config.find("categories")) {
    for (const Config& category : categories->as_list()) column.categories.push_back(category.as_string());
  }
  if (const Config* words = config.find("words")) {
    for (const Config& word : words->as_list()) column.words.push_back(word.as_string());
    if (!column.categories.empty() || !std::ranges::is_sorted(column.words))
      reject("column {} has words that are out of order, or categories too", shown(column.name));
  }
  if (const Config* origin = config.find("origin")) column.origin = origin->as_number();
  if (const Config* unit = config.find("unit")) {
    const auto index = std::ranges::find(kUnitNames, unit->as_string()) - kUnitNames.begin();
    if (index == std::ssize(kUnitNames))
      reject("column {} has the unknown unit {}", shown(column.name), shown(unit->as_string()));
    column.unit = static_cast<Unit>(index);
  }
  const double fill = config.at("fill").as_number();
  const bool is_index = fill >= 0 && fill < static_cast<double>(column.categories.size());
  if (column.categories.empty() ? !(std::abs(fill) <= std::numeric_limits<float>::max()) : !is_index) {
    reject("column {} has the fill value {}, which is out of range", shown(column.name), fill);
  }
  column.fill = static_cast<float>(fill);
  return column;
}

void check_encoding(const TableEncoding& encoding) {
  std::set<std::int64_t> positions;
  for (const auto* columns : {&encoding.inputs, &encoding.targets}) {
    for (const EncodedColumn& column : *columns) {
      if (column.position < 0 || column.position >= encoding.table_columns ||
          !positions.insert(column.position).second) {
        reject("column {} has the position {}, which is taken or out of range", shown(column.name), column.position);
      }
    }
  }
  if (encoding.inputs.empty()) reject("it has no inputs");
  if (encoding.tokens && encoding.inputs.size() > 1) reject("it has a tokenizer, but several inputs");
  for (const EncodedColumn& target : encoding.targets) {
    const std::size_t classes = target.categories.size();
    const bool fits = encoding.task == Task::Multiclass ? classes >= 2 && encoding.targets.size() == 1
                                                        : classes == (encoding.task == Task::Binary ? 2 : 0);
    if (!fits)
      reject("the target {} has {} classes, but the task is {}", shown(target.name), classes, to_string(encoding.task));
  }
}

}  // namespace
}  // namespace tables

std::string_view to_string(Task task) {
  return task == Task::Regression ? "regression" : (task == Task::Binary ? "binary" : "multiclass");
}

Task task_from_string(std::string_view name) {
  for (const Task task : {Task::Regression, Task::Binary, Task::Multiclass}) {
    if (name == to_string(task)) return task;
  }
  if (name == "classification") return Task::Multiclass;
  reject("expected the task regression, binary or multiclass, found {}", tables::shown(name));
}

Config TableEncoding::to_config() const {
  Config config = Config::Object{{"version", tables::kEncodingVersion},
                                 {"task", std::string(to_string(task))},
                                 {"table_columns", table_columns},
                                 {"has_names", has_names},
                                 {"decimal", decimal},
                                 {"date_order", date_order},
                                 {"inputs", tables::columns_to_config(inputs)},
                                 {"targets", tables::columns_to_config(targets)}};
  if (!tokens) return config;
  return config.set("tokens", Config::Object{{"tokenizer", tokens->tokenizer.json()},
                                             {"max_length", tokens->max_length},
                                             {"pad_id", tokens->pad_id}});
}

TableEncoding TableEncoding::from_config(const Config& config) {
  return with_context("the table's encoding", [&] {
    if (const std::int64_t version = config.at("version").as_integer(); version > tables::kEncodingVersion) {
      reject("it has version {}, and this Kerata reads up to {}; use a newer one", version, tables::kEncodingVersion);
    }
    TableEncoding encoding{.task = task_from_string(config.at("task").as_string()),
                           .table_columns = config.at("table_columns").as_integer(),
                           .has_names = config.at("has_names").as_bool()};
    if (const Config* decimal = config.find("decimal")) encoding.decimal = decimal->as_string();
    if (const Config* order = config.find("date_order")) encoding.date_order = order->as_string();
    if (const Config* tokens = config.find("tokens")) {
      encoding.tokens = {Tokenizer::parse(tokens->at("tokenizer").as_string()), tokens->at("max_length").as_integer(),
                         static_cast<std::int32_t>(tokens->at("pad_id").as_integer())};
    }
    for (const Config& input : config.at("inputs").as_list())
      encoding.inputs.push_back(tables::column_from_config(input));
    for (const Config& target : config.at("targets").as_list()) {
      encoding.targets.push_back(tables::column_from_config(target));
    }
    tables::check_encoding(encoding);
    return encoding;
  });
}

}  // namespace kerata
