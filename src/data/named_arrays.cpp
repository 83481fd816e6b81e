#include "data/named_arrays.h"

#include <algorithm>
#include <array>
#include <map>

#include "core/format.h"
#include "data/names.h"

namespace kerata::data {
namespace {

using datasets::Part;

enum class Role { Inputs, Labels, Weights };
using Place = std::pair<Part, Role>;

struct RoleWord {
  std::string_view word;
  Role role;
  bool needs_part = true;  // Alone, "weights" or "data" could be anything.
};

constexpr auto kRoleWords = std::to_array<RoleWord>({{"x", Role::Inputs, false},
                                                     {"images", Role::Inputs},
                                                     {"inputs", Role::Inputs},
                                                     {"features", Role::Inputs},
                                                     {"data", Role::Inputs},
                                                     {"y", Role::Labels, false},
                                                     {"label", Role::Labels},
                                                     {"labels", Role::Labels},
                                                     {"target", Role::Labels},
                                                     {"targets", Role::Labels},
                                                     {"sampleweight", Role::Weights, false},
                                                     {"sampleweights", Role::Weights, false},
                                                     {"w", Role::Weights},
                                                     {"weight", Role::Weights},
                                                     {"weights", Role::Weights}});

constexpr auto kWordsForNoTrainingData =
    std::to_array<std::string_view>({"id", "ids", "idx", "index", "indices", "name", "names", "pred", "preds",
                                     "predicted", "prediction", "predictions"});

// A role with a part before or after it, however the words are joined. A digit, as in "x2", makes it another array.
std::optional<Place> place_of(const std::string& name) {
  if (name.find_first_of("0123456789") != name.npos) return std::nullopt;
  const std::string letters = join(words_in(name), "");
  for (const auto& [word, role, needs_part] : kRoleWords) {
    if (letters == word && !needs_part) return Place{Part::Train, role};
    std::optional<Part> part;
    if (letters.starts_with(word)) part = part_called(letters.substr(word.size()));
    if (!part && letters.ends_with(word)) part = part_called(letters.substr(0, letters.size() - word.size()));
    if (part) return Place{*part, role};
  }
  return std::nullopt;
}

struct SortedArrays {
  std::map<Place, const NamedArray*> places;
  std::vector<const NamedArray*> others;
};

std::string shown_names(const std::vector<const NamedArray*>& arrays) {
  std::vector<std::string> names;
  names.reserve(arrays.size());
  for (const NamedArray* array : arrays) names.push_back(array->shown_name);
  return fmt::format("{:.500}", join(names));
}

std::optional<Shape> shape_of_numbers(const NamedArray& array) {
  try {
    return array.read_shape();
  } catch (const InputError&) {
    return std::nullopt;
  }
}

// A lone "w" or "weights" may also be a model's, so it must have a number for each training row.
void place_lone_weights(SortedArrays& sorted) {
  const auto inputs = sorted.places.find({Part::Train, Role::Inputs});
  const std::optional<Shape> x = inputs == sorted.places.end() ? std::nullopt : shape_of_numbers(*inputs->second);
  if (!x || x->rank() == 0) return;
  const auto found = std::ranges::find_if(sorted.others, [&](const NamedArray* array) {
    const bool is_named_so = words_in(array->name) == std::vector<std::string>{"w"} ||
                             words_in(array->name) == std::vector<std::string>{"weights"};
    return is_named_so && place_of(array->name + "_train") && shape_of_numbers(*array) == Shape{(*x)[0]};
  });
  if (found != sorted.others.end() && sorted.places.emplace(Place{Part::Train, Role::Weights}, *found).second)
    sorted.others.erase(found);
}

SortedArrays sort_by_name(const std::vector<NamedArray>& arrays) {
  SortedArrays sorted;
  for (const NamedArray& array : arrays) {
    const std::optional<Place> place = place_of(array.name);
    if (!place) {
      sorted.others.push_back(&array);
    } else if (const auto [taken, is_new] = sorted.places.emplace(*place, &array); !is_new) {
      reject("{} and {} stand for the same array; keep one", taken->second->shown_name, array.shown_name);
    }
  }
  if (sorted.places.empty()) {
    reject("expected the arrays x_train and y_train, or x and y, but it holds {}",
           arrays.empty() ? "none" : shown_names(sorted.others));
  }
  place_lone_weights(sorted);
  return sorted;
}

// It may be another column of some part, or the samples of another part.
bool may_be_training_data(const NamedArray& array, const datasets::Split& split) {
  const std::vector<std::string> words = words_in(array.name);
  if (std::ranges::find_first_of(words, kWordsForNoTrainingData) != words.end()) return false;
  const std::optional<Shape> shape = shape_of_numbers(array);
  if (!shape || shape->rank() == 0) return false;
  return std::ranges::any_of(std::array{split.train.x, split.validation.x, split.test.x}, [&](const Array& x) {
    if (!x.defined()) return false;
    return (*shape)[0] == x.rows() || (shape->rank() > 1 && (*shape)[0] > 1 && shape->slice(1) == x.shape().slice(1));
  });
}

void account_for(const std::vector<const NamedArray*>& unplaced, const datasets::Split& split,
                 datasets::OtherArrays others) {
  std::vector<const NamedArray*> doubtful, harmless;
  for (const NamedArray* array : unplaced) (may_be_training_data(*array, split) ? doubtful : harmless).push_back(array);
  if (!doubtful.empty() && others == datasets::OtherArrays::Refuse) {
    reject(
        "{} would not be used; leave it out, or name it x, y or sample_weight, each of which may end in _train, _val "
        "or "
        "_test",
        shown_names(doubtful));
  }
  if (!doubtful.empty()) warn("not used: {}", shown_names(doubtful));
  if (!harmless.empty()) log(LogLevel::Info, "Not data to train on, and so not read: " + shown_names(harmless));
}

datasets::Examples read_part(const std::map<Place, const NamedArray*>& places, Part part, std::string_view usual_name) {
  const auto inputs = places.find({part, Role::Inputs});
  datasets::Examples examples;
  const auto read = [&](Role role, Array& array) {
    const auto found = places.find({part, role});
    if (found == places.end()) return;
    const std::string& name = found->second->name;
    if (inputs == places.end()) reject("it has {}, but no {}", name, usual_name);
    array = found->second->read();
    if (array.shape().rank() == 0 || array.size() == 0) reject("{} has no rows: its shape is {}", name, array.shape());
    if (array.rows() != examples.x.rows()) {
      reject("{} has {} rows, but {} has {}", inputs->second->name, examples.x.rows(), name, array.rows());
    }
  };
  read(Role::Inputs, examples.x);
  read(Role::Labels, examples.y);
  read(Role::Weights, examples.sample_weight);
  return examples;
}

}  // namespace

datasets::Split split_by_name(const std::vector<NamedArray>& arrays, datasets::OtherArrays others) {
  const auto [places, unplaced] = sort_by_name(arrays);
  datasets::Split split{read_part(places, Part::Train, "x_train"), read_part(places, Part::Test, "x_test"),
                        read_part(places, Part::Validation, "x_val")};
  account_for(unplaced, split, others);
  return split;
}

}  // namespace kerata::data
