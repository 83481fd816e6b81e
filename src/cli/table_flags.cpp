#include "cli/table_flags.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "cli/adapt.h"
#include "cli/flags.h"
#include "cli/image_flags.h"
#include "cli/objective.h"
#include "cli/output.h"
#include "cli/version_1_tables.h"
#include "kerata/class_names.h"

namespace kerata::cli {
namespace {

bool has_table_extension(std::filesystem::path path) {
  if (path.extension() == ".gz") path.replace_extension();
  const std::string extension = CLI::detail::to_lower(path.extension().string());
  // The last few only so that the reader can say what to do with them.
  const auto known = {".csv",  ".tsv",  ".txt",  ".tab", ".psv", ".dat",
                      ".data", ".arff", ".xlsx", ".xls", ".ods", ".parquet"};
  return std::ranges::count(known, extension) > 0;
}

Array shaped_for(const Model& model, const Array& x, const Table& table) {
  if (x.dtype() == DType::Int32) return x;  // Tokens.
  try {
    return adapt_samples(model, x);
  } catch (const InputError& error) {
    reject("{}: {}; every column is an input unless --target or --ignore names it", table.name(), error.what());
  }
}

datasets::Examples shaped_for(const Model& model, const datasets::Examples& examples, const Table& table,
                              const TableEncoding& encoding) {
  const Array x = shaped_for(model, examples.x, table);
  const Shape output = model.outputs()[0].shape();
  const std::int64_t outputs = output.rank() > 1 ? output[-1] : 1;
  const Targets wanted = model.compile_options()->loss.at(0).impl().targets();
  const std::int64_t targets = std::ssize(encoding.targets);
  if (encoding.task == Task::Multiclass && outputs < encoding.targets[0].width()) {
    reject("{}: the target has {} classes, but the model's outputs number {}", table.name(),
           encoding.targets[0].width(), outputs);
  }
  if (wanted == Targets::Numbers && encoding.task == Task::Regression && output.rank() == 2 && outputs != targets) {
    reject("{}: the model predicts {} numbers a row, but --target names {}", table.name(), outputs, targets);
  }
  try {
    const bool are_labels = encoding.task != Task::Regression && outputs > targets;
    return {x, adapt_labels(model, are_labels ? examples.y.astype(DType::Int32) : examples.y)};
  } catch (const InputError& error) {
    reject("{}: {}", table.name(), error.what());
  }
}

}  // namespace

void TableFlags::declare(CLI::App& parser) {
  CLI::App* group = parser.add_option_group("Tables", "How a table was saved is worked out unless these say it");
  group_ = group;
  const auto add_list = [&](const std::string& name, std::vector<std::string>& items, const std::string& text,
                            const std::string& help) {
    group->add_option(name, items, help)->option_text(text)->allow_extra_args(false);
  };
  add_list("--target", columns_.target, "A,B", "The columns to predict, by name or by number from 0");
  add_list("--ignore", columns_.ignore, "A,B", "Columns to leave out");
  add_list("--categorical", columns_.categorical, "A,B", "Columns to take as categories, whatever they hold");
  add_list("--text", columns_.text, "A,B", "Columns to take by their words, or the one for a published model");
  add_list("--numeric", columns_.numeric, "A,B", "Columns to keep as numbers, though they look like identifiers");
  group->add_option("--task", task_, "regression, binary or multiclass")->type_name("NAME");
  group->add_option("--separator", form_.separator, "A character, or comma, semicolon, tab or spaces")
      ->type_name("NAME");
  group->add_option("--decimal", form_.decimal, "The decimal mark")->type_name("point|comma");
  group->add_option("--date-order", form_.date_order, "For dates such as 01/02/2024")->type_name("dmy|mdy");
  group->add_option("--encoding", form_.encoding, "Such as windows-1252 or shift_jis (default: UTF-8)")
      ->type_name("NAME");
  group->add_flag_callback("--header", [this] { form_.header = true; }, "The first row names the columns");
  group->add_flag_callback("--no-header", [this] { form_.header = false; }, "The first row is data");
  add_count(*group, "--skip-rows", form_.skip_rows, "Lines above the header or the first row", 0);
  add_count(*group, "--skip-footer", form_.skip_footer, "Lines below the last row", 0);
  add_list("--missing", form_.missing, "TEXT", "One more spelling of a missing value; may be repeated");
  add_list("--not-missing", columns_.not_missing, "TEXT", "A cell such as NA that is a class or a category; likewise");
  classes_.declare(parser);
}

bool TableFlags::applies_to(const std::string& data) const {
  if (has_table_extension(data)) return true;
  const auto given = group_->get_options([](const CLI::Option* option) { return option->count() > 0; });
  if (given.empty()) {
    if (!classes_.given().empty() && !ImageFlags::applies_to(data))
      reject("--classes is for a table or a folder of images, and {} is neither", data);
    return false;
  }
  std::error_code ignored;
  if (std::filesystem::is_regular_file(data, ignored) && !data.ends_with(".npz")) return true;
  reject("{} is for a table, but {} is not a table's file", given.front()->get_name(), data);
}

Table TableFlags::read(const std::string& data, const std::optional<TableEncoding>& known, Use use) const {
  TableOptions options = form_;
  options.keep_empty_rows = use == Use::Prediction;
  if (known && known->inputs.size() == 1 && use == Use::Prediction)
    options.has_sentences = known->tokens || !known->inputs[0].words.empty();
  if (known && known->has_names) {
    for (const EncodedColumn& input : known->inputs) {
      if (input.name != fmt::format("column {}", input.position)) options.known_names.push_back(input.name);
    }
  } else {
    for (const std::string& target : columns_.target) {
      for (const auto part : std::views::split(target, ',')) {
        const std::string name(part.begin(), part.end());
        if (name.find_first_not_of("-0123456789 ") != name.npos) options.known_names.push_back(name);
      }
    }
  }
  Table table = resumes_version_1_
                    ? read_as_in_version_1(data, options, known ? std::nullopt : std::optional(columns_.target))
                    : Table::read(data, options);
  note("{}", table.describe());
  return table;
}

void TableFlags::settle_classes(TableEncoding& encoding, const Table& table, const Model& model, Use use) const {
  EncodedColumn& target = encoding.targets[0];
  ClassFlag::Found found{table.name(), target.categories, target.categories, target.categories};
  if (table.columns()[target.position].kind == ColumnKind::Text) {
    std::ranges::sort(found.by_bytes);
    std::ranges::sort(found.by_meaning, {}, [](const std::string& name) { return CLI::detail::to_lower(name); });
  }
  target.categories =
      use == Use::Training ? classes_.for_training(model, found) : classes_.for_evaluation(model, found);
  if (target.categories.size() > 2) encoding.task = Task::Multiclass;
}

// `model` is null if it is yet to be made for the table.
TableEncoding TableFlags::learn(const Table& table, const Model* model, Use use,
                                std::optional<TextEncoding> tokens) const {
  EncodingOptions options = columns_;
  options.tokens = std::move(tokens);
  if (options.target.empty() && use != Use::Prediction) {
    reject("{} is a table, so name the column to predict, as in --target \"{}\"", table.name(),
           table.has_header() ? table.columns().back().name : std::to_string(table.columns().size() - 1));
  }
  if (use == Use::Prediction) {  // Their rows and values play no part.
    options.ignore.insert(options.ignore.end(), options.target.begin(), options.target.end());
    options.target.clear();
  }
  const auto is_text = [&](std::size_t column) { return table.columns()[column].kind == ColumnKind::Text; };
  options.keep_all_numbers = model != nullptr;
  if (resumes_version_1_) options = encode_as_in_version_1(table, std::move(options));
  if (use != Use::Prediction) options.classes = classes_.given();
  if (!task_.empty() && use != Use::Prediction) {
    options.task = task_from_string(task_);
  } else if (model != nullptr && options.classes.empty() &&
             std::ranges::none_of(table.select(options.target), is_text)) {
    options.task = Task::Regression;  // The numbers as they are: the model's loss says what they mean.
  }
  TableEncoding encoding = TableEncoding::learn(table, options);
  if (model != nullptr && encoding.task != Task::Regression && encoding.targets.size() == 1)
    settle_classes(encoding, table, *model, use);
  for (const EncodedColumn& input : encoding.inputs) {
    if (use == Use::Training || input.categories.empty()) continue;
    reject(
        "{}: column \"{}\" holds text, and the model does not say which numbers that stands for; write the numbers, "
        "or --ignore the column",
        table.name(), input.name);
  }
  note("{}", encoding.describe());
  return encoding;
}

// The model has its encoding, so the flags can only say which columns hold the targets.
TableEncoding TableFlags::follow(TableEncoding known, const Table& table, Use use) const {
  if (!task_.empty() && task_from_string(task_) != known.task) {
    reject("--task is {}, but the model was trained for {}", task_, to_string(known.task));
  }
  const std::vector<std::string> classes = classes_.given();
  if (!classes.empty() && (known.targets.size() != 1 || known.targets[0].categories != classes)) {
    reject("--classes cannot change the classes of a model that was trained on a table; leave it out");
  }
  const bool by_name = known.has_names && table.has_header();
  const auto holds = [&](const std::vector<std::size_t>& places, const EncodedColumn& column) {
    const std::optional<std::size_t> place = by_name ? table.find(column.name) : column.position;
    return place && std::ranges::count(places, *place) > 0;
  };
  const std::vector<std::size_t> ignored = table.select(columns_.ignore);
  const std::vector<std::size_t> targets =
      use == Use::Prediction ? std::vector<std::size_t>() : table.select(columns_.target);
  for (const EncodedColumn& input : known.inputs) {
    if (holds(ignored, input) || holds(targets, input)) {
      reject("column \"{}\" is one of the model's inputs, so {} cannot name it; train a new model for that", input.name,
             holds(ignored, input) ? "--ignore" : "--target");
    }
  }
  if (targets.empty()) return known;
  if (targets.size() != known.targets.size()) {
    reject("the model's targets number {}, but --target names {}", known.targets.size(), targets.size());
  }
  if (std::ranges::all_of(known.targets, [&](const EncodedColumn& target) { return holds(targets, target); }))
    return known;
  if (!by_name) reject("without a header, the target must be where it was: in column {}", known.targets[0].position);
  for (std::size_t i = 0; i < targets.size(); ++i) {
    note("Column \"{}\" stands for the model's target \"{}\"", table.columns()[targets[i]].name, known.targets[i].name);
    known.targets[i].name = table.columns()[targets[i]].name;
  }
  return known;
}

std::pair<Table, TableEncoding> TableFlags::open(const Model& model, const std::string& data, Use use) const {
  std::optional<TableEncoding> known = table_encoding(model);
  const std::optional<TextEncoding> tokens = known ? known->tokens : std::nullopt;
  const Table table = read(data, known, use);
  if (tokens && known->targets.empty()) known.reset();  // As it was published, it has seen no table.
  const TableEncoding encoding = known ? follow(*known, table, use) : learn(table, &model, use, tokens);
  for (const EncodedColumn& target : encoding.targets) {
    if (use != Use::Prediction || target.origin == 0) continue;
    note("The model's outputs for \"{}\" count from {}, which is added in a .csv file", target.name, target.origin);
  }
  set_table_encoding(model, encoding);
  return {table, encoding};
}

datasets::Examples TableFlags::in_training_order(datasets::Examples examples) const {
  if (validation_split_ == 0 || !may_reorder_) return examples;
  std::optional<datasets::Examples> spread = spread_sorted_classes(examples);
  if (spread) note("The rows are sorted by their target, so --validation-split takes the last of each class");
  return spread.value_or(std::move(examples));
}

std::pair<TableEncoding, datasets::Examples> TableFlags::learn_for_new_model(const std::string& data,
                                                                             std::optional<TextEncoding> tokens) {
  const Table table = read(data, std::nullopt, Use::Training);
  const TableEncoding encoding = learn(table, nullptr, Use::Training, std::move(tokens));
  if (task_.empty()) note("The task is {} (--task changes that)", to_string(encoding.task));
  return {encoding, dense_examples_.emplace(in_training_order(encoding.encode(table)))};
}

datasets::Examples TableFlags::load_for_training(const Model& model, const std::string& data) const {
  if (dense_examples_) return {dense_examples_->x, adapt_labels(model, dense_examples_->y)};
  const auto [table, encoding] = open(model, data, Use::Training);
  return shaped_for(model, in_training_order(encoding.encode(table)), table, encoding);
}

datasets::Examples TableFlags::load_for_evaluation(const Model& model, const std::string& data) const {
  const auto [table, encoding] = open(model, data, Use::Evaluation);
  return shaped_for(model, encoding.encode(table), table, encoding);
}

Array TableFlags::load_inputs(const Model& model, const std::string& data) const {
  if (!table_encoding(model)) set_class_names(model, classes_.known_for(model));
  const auto [table, encoding] = open(model, data, Use::Prediction);
  return shaped_for(model, encoding.encode_inputs(table), table);
}

std::string predictions_to_csv(const Model& model, const Array& predictions) {
  TableEncoding encoding = table_encoding(model).value_or(TableEncoding());
  if (const std::vector<std::string> names = class_names(model);
      !encoding.inputs.empty() && encoding.targets.empty() && !names.empty()) {
    encoding.targets = {{.name = "class", .categories = names}};
    encoding.task = names.size() > 2 ? Task::Multiclass : Task::Binary;
  }
  return encoding.to_csv(predictions, gives_logits(model));
}

}  // namespace kerata::cli
