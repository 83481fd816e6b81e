#include "cli/named_arrays.h"
#include <fmt/ranges.h>
#include <algorithm>
#include <map>
#include "cli/output.h"
#include "kerata/io.h"

namespace kerata::cli {
namespace {

constexpr const char* kWeightsName = "sample_weight";

// Takes the arrays of each part out of a file's.
class PartReader {
 public:
  PartReader(const Model& model, const std::string& path, bool with_targets)
      : model_(model),
        inputs_(model.input_names()),
        outputs_(model.output_names()),
        with_targets_(with_targets),
        left_(load_npz(path)) {}

  std::optional<Batch> take_part(std::initializer_list<const char*> suffixes) {
    const auto* const suffix =
        std::ranges::find_if(suffixes, [&](const char* end) { return left_.contains(inputs_[0] + end); });
    if (suffix == suffixes.end()) return std::nullopt;
    Batch part;
    for (const std::string& name : inputs_) part.x.push_back(take(name + *suffix, true));
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      const bool is_needed = with_targets_ && has_loss(i);
      if (Array y = take(outputs_[i] + *suffix, is_needed); is_needed) part.y.push_back(std::move(y));
    }
    part.sample_weight = take(std::string(kWeightsName) + *suffix, false);
    return part;
  }

  void expect_all_taken(bool found_part) const {
    if (!found_part) reject("it has no array \"{}\"; {}", inputs_[0], wanted());
    if (!left_.empty()) reject("its array \"{:.100}\" belongs to no part; {}", left_.begin()->first, wanted());
  }

 private:
  bool has_loss(std::size_t output) const {
    const Losses& losses = model_.compile_options().value().loss;
    return static_cast<bool>(losses.at(losses.size() == 1 ? 0 : output));
  }

  Array take(const std::string& name, bool is_needed) {
    auto found = left_.extract(name);
    if (!found && is_needed) reject("it has no array \"{}\"; {}", name, wanted());
    return found ? std::move(found.mapped()) : Array();
  }

  std::string wanted() const {
    return fmt::format("the model takes {} and gives {}, and each name may end in _train, _val or _test",
                       fmt::join(inputs_, ", "), fmt::join(outputs_, ", "));
  }

  const Model& model_;
  std::vector<std::string> inputs_, outputs_;
  bool with_targets_;
  std::map<std::string, Array> left_;
};

}  // namespace

bool takes_named_arrays(const Model& model) { return model.inputs().size() > 1 || model.outputs().size() > 1; }

NamedParts load_named_arrays(const Model& model, const std::string& path, bool with_targets) {
  PartReader reader(model, path, with_targets);
  try {
    NamedParts parts{reader.take_part({"_train", ""}), reader.take_part({"_val"}), reader.take_part({"_test"})};
    reader.expect_all_taken(parts.train || parts.validation || parts.test);
    return parts;
  } catch (const InputError& error) {
    reject("{}: {}", path, error.what());
  }
}

}  // namespace kerata::cli
