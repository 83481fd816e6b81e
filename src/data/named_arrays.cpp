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

std::map<Place, const NamedArray*> find_places(const std::vector<NamedArray>& arrays, datasets::OtherArrays others) {
  std::map<Place, const NamedArray*> places;
  std::vector<std::string> unplaced;
  for (const NamedArray& array : arrays) {
    const std::optional<Place> place = place_of(array.name);
    if (!place) {
      unplaced.push_back(array.shown_name);
    } else if (const auto [taken, is_new] = places.emplace(*place, &array); !is_new) {
      reject("{} and {} stand for the same array; keep one", taken->second->shown_name, array.shown_name);
    }
  }
  if (places.empty()) {
    reject("expected the arrays x_train and y_train, or x and y, but it holds {:.500}",
           unplaced.empty() ? "none" : join(unplaced));
  }
  if (!unplaced.empty() && others == datasets::OtherArrays::Skip) {
    warn("not used: {:.500}", join(unplaced));
  } else if (!unplaced.empty()) {
    reject(
        "{:.500} would not be used; leave out or rename all but x, y and sample_weight, each of which may end in "
        "_train, _val or _test",
        join(unplaced));
  }
  return places;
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
  const std::map<Place, const NamedArray*> places = find_places(arrays, others);
  return {read_part(places, Part::Train, "x_train"), read_part(places, Part::Test, "x_test"),
          read_part(places, Part::Validation, "x_val")};
}

}  // namespace kerata::data
