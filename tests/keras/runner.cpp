// Kerata's side of a comparison. Reads job.json and data.npz in a folder, and writes what it computes there.

#include <iostream>

#include "core/file.h"
#include "core/format.h"
#include "kerata/io.h"
#include "kerata/reference_models.h"
#include "kerata/seed.h"

namespace kerata {
namespace {

using NamedArrays = std::map<std::string, Array>;

Arrays numbered(const NamedArrays& data, const std::string& stem) {
  Arrays arrays;
  while (data.contains(stem + std::to_string(arrays.size())))
    arrays.push_back(data.at(stem + std::to_string(arrays.size())));
  return arrays;
}

void add_numbered(NamedArrays& results, const std::string& stem, const Arrays& arrays) {
  for (std::size_t i = 0; i < arrays.size(); ++i) results[stem + std::to_string(i)] = arrays[i];
}

Config logs_config(const Logs& logs) {
  Config config = Config::Object();
  for (const auto& [name, value] : logs) config.set(name, value);
  return config;
}

Model open_model(const std::filesystem::path& folder, const Config& job) {
  const Config& reference = job.at("reference");
  Model model = reference.is_null()
                    ? load_model(folder / job.at("model").as_string())
                    : reference_model(reference.at("name").as_string(),
                                      {.max_width = reference.at("max_width").as_integer(), .dropout = false})
                          .model;
  if (!job.at("weights").is_null()) model.load_weights(folder / job.at("weights").as_string());
  return model;
}

FitOptions fit_options(const Config& job, const NamedArrays& data) {
  FitOptions options{.batch_size = job.at("batch_size").as_integer(),
                     .epochs = job.at("epochs").as_integer(),
                     .verbose = 0,
                     .validation_split = job.at("validation_split").as_number(),
                     .shuffle = false};
  for (const auto& [label, weight] : job.at("class_weight").as_object()) {
    options.class_weight[std::stoll(label)] = weight.as_number();
  }
  if (data.contains("sample_weight")) options.sample_weight = data.at("sample_weight");
  return options;
}

template <class... Families>
void print_classes() {
  Config classes;
  (classes.set(Families::kModule, to_config(registry::class_names(typeid(Families)))), ...);
  std::cout << classes.dump();
}

void run_job(const std::filesystem::path& folder) {
  set_random_seed(0);
  const Config job = Config::parse(read_file(folder / "job.json"));
  Model model = open_model(folder, job);
  const NamedArrays data = load_npz(folder / "data.npz");
  const Arrays x = numbered(data, "x"), y = numbered(data, "y");
  const FitOptions fit = fit_options(job, data);

  NamedArrays predictions;
  add_numbered(predictions, "before", model.predict_all(x, {.batch_size = *fit.batch_size}));
  Config::List history;
  for (const Logs& epoch : model.fit(x, y, fit).epochs) history.push_back(logs_config(epoch));
  // Saved first: a BatchNormalization that is called with training=True changes its statistics whenever it runs.
  model.save(folder / "kerata.keras");
  if (!job.at("weights").is_null()) model.save_weights(folder / "kerata.weights.h5");
  add_numbered(predictions, "after", model.predict_all(x, {.batch_size = *fit.batch_size}));
  add_numbered(predictions, "reloaded",
               load_model(folder / "kerata.keras").predict_all(x, {.batch_size = *fit.batch_size}));
  const Logs scores =
      job.at("evaluate").as_bool()
          ? model.evaluate(x, y, {.batch_size = fit.batch_size, .verbose = 0, .sample_weight = fit.sample_weight})
          : Logs();

  save_npz(folder / "kerata.npz", predictions);
  write_file(folder / "kerata.json",
             Config(Config::Object{{"history", history}, {"scores", logs_config(scores)}}).dump());
}

}  // namespace
}  // namespace kerata

int main(int count, char** arguments) {
  try {
    if (count != 2) kerata::reject("usage: keras_runner FOLDER, or keras_runner --classes");
    if (std::string_view(arguments[1]) == "--classes") {
      kerata::print_classes<kerata::LayerImpl, kerata::LossImpl, kerata::MetricImpl, kerata::OptimizerImpl>();
    } else {
      kerata::run_job(arguments[1]);
    }
    return 0;
  } catch (const kerata::InputError& error) {
    std::cerr << error.what() << '\n';
    return 2;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
