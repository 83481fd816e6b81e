#include <crc32c/crc32c.h>

#include <iostream>

#include "cli/charts.h"
#include "cli/checkpoint_flags.h"
#include "cli/commands.h"
#include "cli/compute_flags.h"
#include "cli/data_flags.h"
#include "cli/flags.h"
#include "cli/model_argument.h"
#include "cli/new_model.h"
#include "cli/objective.h"
#include "cli/output.h"
#include "cli/streams.h"
#include "kerata/callbacks.h"
#include "kerata/io.h"

namespace kerata::cli {
namespace {

Config history_to_json(const History& history) {
  Config json;
  for (const std::string& name : history.names()) {
    const std::vector<double> values = history[name];
    json.set(name, Config::List(values.begin(), values.end()));
  }
  return json;
}

Logs last_validation(const History& history) {
  Logs logs;
  for (const auto& [name, value] : history.epochs.back()) {
    if (name.starts_with("val_")) logs.set(name.substr(4), value);
  }
  return logs;
}

std::string weights_checksum(const Model& model) {
  std::uint32_t checksum = 0;
  for (const Array& weight : model.get_weights()) {
    checksum =
        crc32c::Extend(checksum, reinterpret_cast<const std::uint8_t*>(weight.bytes().data()), weight.bytes().size());
  }
  return fmt::format("{:08x}", checksum);
}

class TrainCommand {
 public:
  void declare(CLI::App& parser) {
    add_model_argument(parser, model_);
    data_.declare(parser);
    add_count(parser, "--epochs", epochs_,
              "Default: 5 for a reference model, 1 for a file, 10 to 300 for dense: and conv:");
    add_batch_size_flag(parser, batch_size_);
    add_count(parser, "--steps-per-epoch", steps_per_epoch_, "Batches an epoch; the data repeats as needed");
    parser.add_option("--validation-split", validation_split_, "Validate on this share of the rows, from the end")
        ->type_name("F");
    add_count(parser, "--patience", patience_, "Stop after this many epochs with no lower val_loss, and keep the best");
    parser.add_flag("--no-shuffle", no_shuffle_, "Keep the rows in their order");
    objective_.declare_optimizer(parser);
    objective_.declare_scores(parser);
    add_file(parser, "--output", output_, "Save the trained model as a .keras file");
    add_file(parser, "--plot", plot_, "Draw the loss and the metrics in an .svg file");
    checkpoints_.declare(parser);
    compute_.declare(parser);
    add_json_flag(parser, json_);
  }

  void run() {
    if (!(validation_split_ >= 0 && validation_split_ < 1)) {
      reject("--validation-split must be at least 0 and less than 1, but is {}", validation_split_);
    }
    // Choosing the epoch by the test part would flatter the test's figures.
    if (patience_ && validation_split_ == 0) reject("--patience needs rows to watch: give --validation-split too");
    check_output("--output", output_, {".keras"});
    check_output("--plot", plot_, {".svg"});
    if (!checkpoints_.folder.empty()) CheckpointFlags::exit_on_signals();
    data_.table.hold_out(validation_split_, !no_shuffle_);
    ReferenceModel opened = compute_.open_with(
        [&] { return is_new_model(model_) ? make_new_model(model_, data_, validation_split_) : open_model(model_); });
    Model& model = opened.model;
    objective_.apply_to(model);
    if (output_.empty() && checkpoints_.folder.empty() && !json_) {
      note("The model will not be saved (--output FILE.keras saves it)");
    }

    FitOptions options{.batch_size = batch_size_.value_or(opened.batch_size),
                       .epochs = epochs_.value_or(opened.epochs),
                       .validation_split = validation_split_,
                       .shuffle = !no_shuffle_,
                       .steps_per_epoch = steps_per_epoch_ ? steps_per_epoch_ : opened.steps_per_epoch};
    if (patience_) {
      options.callbacks.emplace_back(
          EarlyStopping({.patience = *patience_, .verbose = 1, .restore_best_weights = true}));
    }
    if (!checkpoints_.folder.empty()) options.callbacks.emplace_back(checkpoints_.callback(starting_point(model)));
    const bool validates = opened.validates && validation_split_ == 0;
    const auto [history, scores] =
        data_.is_stream() ? fit_stream(model, options, validates) : fit_arrays(model, options, validates);
    if (mpi::rank() != 0) return;
    save(model, history);
    report(model, history, scores);
  }

 private:
  using Trained = std::pair<History, std::optional<Scores>>;

  // A checkpoint replaces all of these, so a change to one would otherwise be ignored in silence.
  Config starting_point(const Model& model) const {
    Config settings =
        Config::Object{{"--seed", compute_.seed}, {"--learning-rate", to_config(objective_.learning_rate)}};
    std::error_code ignored;
    const bool is_overwritten = std::filesystem::equivalent(model_, output_, ignored);
    if ((model_.ends_with(".keras") || model_.ends_with(".h5")) && !is_overwritten) {
      settings.set("initial weights", weights_checksum(model));
    }
    return settings;
  }

  Trained fit_arrays(Model& model, FitOptions options, bool validates) const {
    const auto [train, test] = data_.load_for_training(model);
    const bool validates_on_test = validates && test.x.defined();
    if (validates_on_test) options.validation_data = {test.x, test.y};
    const History history = model.fit(train.x, train.y, options);

    std::optional<Scores> scores;
    if (validates_on_test) {
      scores = {last_validation(history), test.x.rows()};
    } else if (test.x.defined()) {
      scores = {model.evaluate(test.x, test.y, {.batch_size = options.batch_size, .verbose = 0}), test.x.rows()};
    }
    return {history, scores};
  }

  Trained fit_stream(Model& model, FitOptions options, bool validates) const {
    const Streams streams = streams_for_training(data_, model, options);
    options.validation_split = 0;
    if (const auto& held_out = validates ? streams.test : streams.validation) options.validation_data = *held_out;
    const History history = model.fit(*streams.train, options);
    if (!streams.test) return {history, std::nullopt};
    const Logs logs = validates ? last_validation(history) : model.evaluate(*streams.test, {.verbose = 0});
    return {history, Scores{logs, streams.test_rows}};
  }

  void save(const Model& model, const History& history) const {
    if (!output_.empty()) {
      model.save(output_);
      note("Saved the model in {}", output_);
    }
    if (!plot_.empty()) {
      save_text(plot_, draw_curves(history));
      note("Drew the curves in {}", plot_);
    }
  }

  void report(const Model& model, const History& history, const std::optional<Scores>& scores) const {
    if (!json_) {
      if (scores) std::cout << "Test: " << scores->to_line() << '\n';
      return;
    }
    print_json(Config::Object{
        {"history", history_to_json(history)},
        {"epoch_seconds", Config::List(history.epoch_seconds.begin(), history.epoch_seconds.end())},
        {"compilations", model.compilations().count},
        {"compile_seconds", model.compilations().seconds},
        {"device", std::string(model.placement().type())},
        {"replicas", model.placement().replicas()},
        {"test", scores ? scores->to_json() : Config()},
    });
  }

  std::string model_;
  DataFlags data_;
  ObjectiveFlags objective_;
  CheckpointFlags checkpoints_;
  ComputeFlags compute_;
  std::optional<std::int64_t> epochs_;
  std::optional<std::int64_t> batch_size_;
  std::optional<std::int64_t> steps_per_epoch_;
  std::optional<std::int64_t> patience_;
  double validation_split_ = 0;
  bool no_shuffle_ = false;
  std::string output_;
  std::string plot_;
  bool json_ = false;
};

const Subcommand<TrainCommand> kTrain(1, "train", "Train a model, and test it");

}  // namespace
}  // namespace kerata::cli
