#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>
#include <vector>

#include "kerata/model.h"

namespace kerata::cli {

// A single output tells two classes apart. Empty if the model does not show it.
std::optional<std::int64_t> classes_told_apart(const Model& model);

// Settles which of a model's outputs each class has, for data whose classes are names.
class ClassFlag {
 public:
  // Several of these on one parser share the flag.
  void declare(CLI::App& parser);

  // What --classes says. Empty if it was not given.
  std::vector<std::string> given() const;
  // Those of --classes, or else those that the model carries, if any. Throws if the two disagree.
  std::vector<std::string> known_for(const Model& model) const;

  struct Found {
    std::string where;
    std::vector<std::string> classes;  // In the order that an untrained model gives them.
    // A model from elsewhere has learned them in one of these: sorted by their bytes, or as a person would sort them.
    std::vector<std::string> by_bytes;
    std::vector<std::string> by_meaning;
  };
  // The classes in the order of their labels. Throws where that would be a guess.
  std::vector<std::string> for_training(const Model& model, const Found& found) const;
  std::vector<std::string> for_evaluation(const Model& model, const Found& found) const;

 private:
  std::vector<std::string> take_as_found(const Model& model, const Found& found) const;

  const CLI::Option* classes_ = nullptr;
  const CLI::Option* model_ = nullptr;
};

}  // namespace kerata::cli
