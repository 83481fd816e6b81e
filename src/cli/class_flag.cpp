#include "cli/class_flag.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "cli/output.h"
#include "kerata/class_names.h"

namespace kerata::cli {
namespace {

bool is_file_with_weights(const std::string& model) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(model, ignored) && !model.ends_with(".json");
}

std::string listed_classes(const std::vector<std::string>& classes) {
  return fmt::format("{:.200}", fmt::to_string(fmt::join(classes, ",")));
}

void expect_an_output_each(const Model& model, std::int64_t classes, std::string_view where) {
  if (classes <= classes_told_apart(model).value_or(classes)) return;
  reject(
      "{} has {} classes, but the model's outputs tell {} apart; a MODEL such as dense:64 or conv:32,64 gets as many "
      "as it needs",
      where, classes, *classes_told_apart(model));
}

}  // namespace

std::optional<std::int64_t> classes_told_apart(const Model& model) {
  if (model.outputs().size() != 1) return std::nullopt;
  const Shape output = model.outputs()[0].shape();
  const std::int64_t width = output.rank() > 1 ? output[-1] : 1;
  return width == kAnySize ? std::nullopt : std::optional(std::max<std::int64_t>(width, 2));
}

void ClassFlag::declare(CLI::App& parser) {
  model_ = parser.get_option_no_throw("MODEL");
  classes_ = parser.get_option_no_throw("--classes");
  if (classes_ != nullptr) return;
  classes_ = parser.add_option("--classes", "The classes of a folder or a table, in the order of the model's outputs")
                 ->option_text("A,B")
                 ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

std::vector<std::string> ClassFlag::given() const {
  std::vector<std::string> names = classes_->results();
  if (names.size() == 1) names = CLI::detail::split(names[0], ',');  // Repeated, it takes names that hold commas.
  for (std::string& name : names) CLI::detail::trim(name);
  const std::set<std::string> distinct(names.begin(), names.end());
  if (classes_->count() > 0 && (names.size() < 2 || distinct.size() < names.size() || distinct.contains(""))) {
    reject("--classes: expected two or more different names, as in cat,dog, found \"{}\"", listed_classes(names));
  }
  return names;
}

std::vector<std::string> ClassFlag::known_for(const Model& model) const {
  std::vector<std::string> names = given(), carried = class_names(model);
  if (names.empty()) return carried;
  if (!carried.empty() && carried != names) {
    reject("--classes is {}, but the model was trained on {}", listed_classes(names), listed_classes(carried));
  }
  expect_an_output_each(model, std::ssize(names), "--classes");
  return names;
}

std::vector<std::string> ClassFlag::take_as_found(const Model& model, const Found& found) const {
  const std::int64_t classes = std::ssize(found.classes), wanted = classes_told_apart(model).value_or(classes);
  expect_an_output_each(model, classes, found.where);
  if (model_ == nullptr || !is_file_with_weights(model_->as<std::string>())) {
    if (classes < wanted)
      note("The model has {} outputs, of which the first {} stand for these classes", wanted, classes);
    return found.classes;
  }
  if (classes < wanted) {
    reject(
        "{} has only {} of the model's {} classes ({}), and the model does not say which outputs they have; give "
        "--classes with all {}, in the order of the outputs",
        found.where, classes, wanted, listed_classes(found.classes), wanted);
  }
  if (found.by_bytes != found.by_meaning) {
    reject("the model does not name its classes, and those of {} sort in two ways; give --classes {} or --classes {}",
           found.where, listed_classes(found.by_bytes), listed_classes(found.by_meaning));
  }
  note("The model does not name these classes, so they are numbered in sorted order (--classes gives another)");
  return found.by_bytes;
}

std::vector<std::string> ClassFlag::for_training(const Model& model, const Found& found) const {
  if (std::vector<std::string> names = given(); !names.empty()) {
    expect_an_output_each(model, std::ssize(names), "--classes");
    return names;
  }
  std::vector<std::string> carried = class_names(model);
  const std::set<std::string> known(carried.begin(), carried.end());
  const auto is_known = [&](const std::string& name) { return known.contains(name); };
  if (std::ranges::none_of(found.classes, is_known)) return take_as_found(model, found);
  if (const auto other = std::ranges::find_if_not(found.classes, is_known); other != found.classes.end()) {
    reject(
        "{} has the class \"{}\", but the model was trained on {}; give --classes with those that it shall have, in "
        "the "
        "order of its outputs",
        found.where, *other, listed_classes(carried));
  }
  return carried;
}

std::vector<std::string> ClassFlag::for_evaluation(const Model& model, const Found& found) const {
  std::vector<std::string> known = known_for(model);
  return known.empty() ? take_as_found(model, found) : known;
}

}  // namespace kerata::cli
