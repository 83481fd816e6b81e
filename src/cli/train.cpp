#include <crc32c/crc32c.h>

#include <csignal>
#include <iostream>

#include "cli/charts.h"
#include "cli/checkpoint_flags.h"
#include "cli/commands.h"
#include "cli/compute_flags.h"
#include "cli/data_flags.h"
#include "cli/fine_tuning.h"
#include "cli/flags.h"
#include "cli/model_argument.h"
#include "cli/new_model.h"
#include "cli/objective.h"
#include "cli/output.h"
#include "cli/output_files.h"
#include "cli/stop_on_signal.h"
#include "cli/streams.h"
#include "cli/training_data.h"
#include "kerata/callbacks.h"
#include "kerata/data_check.h"
#include "kerata/first_rank.h"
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

constexpr std::string_view kWeightsSetting = "initial weights", kValidationSetting = "validates on";

class TrainCommand {
 public:
  void declare(CLI::App& parser) {
    add_model_argument(parser, model_);
    data_.declare(parser);
    add_count(parser, "--epochs", epochs_,
              "Default: 5 for a reference model, 1 for a file, 3 for hf://, 10 to 300 for dense: and conv:");
    add_batch_size_flag(parser, batch_size_);
    add_count(parser, "--steps-per-epoch", steps_per_epoch_, "Batches an epoch; the data repeats as needed");
    parser.add_option("--validation-split", validation_split_, "Validate on this share of the rows, from the end")
        ->type_name("F");
    add_count(parser, "--patience", patience_, "Stop after this many epochs with no lower val_loss, and keep the best");
    parser.add_flag("--no-shuffle", no_shuffle_, "Keep the rows in their order");
    parser.add_option("--class-weight", class_weight_, "Make each class count as much, however rare")
        ->type_name("balanced")
        ->check(CLI::IsMember({"balanced"}).description(""));
    tuning_.declare(parser);
    objective_.declare_optimizer(parser);
    objective_.declare_scores(parser);
    add_file(parser, "--output", output_, "The .keras file to save (default: a new one, unless checkpoints are kept)");
    add_file(parser, "--plot", plot_, "Draw the loss and the metrics in an .svg file");
    checkpoints_.declare(parser);
    compute_.declare(parser);
    add_json_flag(parser, json_);
  }

  void run() {
    if (!(validation_split_ >= 0 && validation_split_ < 1)) {
      reject("--validation-split must be at least 0 and less than 1, but is {}", validation_split_);
    }
    tuning_.check(model_);
    OutputFiles outputs({model_, data_.data, checkpoints_.folder});
    outputs.check("--output", output_, {".keras"});
    outputs.check("--plot", plot_, {".svg"});
    if (!checkpoints_.folder.empty()) CheckpointFlags::exit_on_signals();
    std::signal(SIGPIPE, SIG_IGN);  // The run goes on when nobody reads its progress any more.
    data_.table.hold_out(validation_split_, !no_shuffle_);
    if (patience_ && validation_split_ == 0) data_.keep_validation_apart();
    ReferenceModel opened = compute_.open_with([&] {
      resumed_ = checkpoints_.saved_run(Placement::current().value());
      if (began_in_version_1()) data_.resume_version_1();
      if (is_pretrained(model_)) return tuning_.open(model_, data_, validation_split_);
      return is_new_model(model_) ? make_new_model(model_, data_, validation_split_, tuning_.augment)
                                  : open_model(model_);
    });
    Model& model = opened.model;
    objective_.apply_to(model);
    data_.scale.set_model(model_);
    data_.scale.resume(resumed_);

    FitOptions options{.batch_size = batch_size_.value_or(opened.batch_size),
                       .epochs = epochs_.value_or(opened.epochs),
                       .validation_split = validation_split_,
                       .shuffle = !no_shuffle_,
                       .steps_per_epoch = steps_per_epoch_ ? steps_per_epoch_ : opened.steps_per_epoch};
    const TrainingData data = load_training_data(data_, model, options);
    if (!class_weight_.empty()) options.class_weight = balanced_weights(model, data);
    if (is_pretrained(model_) && objective_.optimizer.empty()) schedule_fine_tuning(model, data, options);
    const Validation validation = choose_validation(data, opened.validates);
    if (validation == Validation::OwnPart) options.validation_data = data.validation;
    if (validation == Validation::TestPart) options.validation_data = data.test;
    options.callbacks = callbacks(model, validation);

    const History history = train_and_save(model, data, options);
    std::optional<Scores> scores;
    if (validation == Validation::TestPart) {
      scores = {last_validation(history), data.test_rows};
    } else if (data.test.dataset) {
      const auto batch_size = data.test.needs_batching ? options.batch_size : std::nullopt;
      scores = {model.evaluate(*data.test.dataset, {.batch_size = batch_size, .verbose = 0}), data.test_rows};
    }
    if (mpi::rank() == 0) report(model, history, scores);
  }

 private:
  enum class Validation { None, Split, OwnPart, TestPart };

  static std::map<std::int64_t, double> balanced_weights(const Model& model, const TrainingData& data) {
    const bool classifies = model.compile_options()->loss[0].class_name().find("rossentropy") != std::string::npos;
    if (!classifies || !data.labels.defined())
      reject("--class-weight is for a classifier whose labels are in a table, arrays or folders");
    return balanced_class_weights(data.labels);
  }

  // Only now is the number of steps known.
  static void schedule_fine_tuning(Model& model, const TrainingData& data, const FitOptions& options) {
    const std::int64_t batch_size = options.batch_size.value();
    const std::int64_t steps = options.steps_per_epoch.value_or((data.labels.rows() + batch_size - 1) / batch_size);
    CompileOptions compiling = model.compile_options().value();
    compiling.optimizer = fine_tuning_optimizer(model.optimizer().learning_rate(), options.epochs * steps);
    model.compile(compiling);
  }

  bool began_in_version_1() const { return resumed_ && resumed_->first_version == 1; }
  // Whether a setting is left out because the run in the checkpoints was started without it.
  bool began_without(std::string_view setting) const { return resumed_ && resumed_->settings.find(setting) == nullptr; }

  Validation choose_validation(const TrainingData& data, bool may_use_test) const {
    if (data.validation.dataset) {
      if (validation_split_ == 0 && !began_without(kValidationSetting)) return Validation::OwnPart;
      warn("the validation part of {} is not used, since {}", data_.data,
           validation_split_ > 0 ? "--validation-split is given" : "the run in the checkpoints began without it");
    }
    if (validation_split_ > 0) return Validation::Split;
    if (began_in_version_1() && !resumed_->validates) return Validation::None;  // It knew no test part by that name.
    return may_use_test && data.test.dataset ? Validation::TestPart : Validation::None;
  }

  std::vector<CallbackRef> callbacks(const Model& model, Validation validation) {
    std::vector<CallbackRef> all;
    if (patience_) {
      // Choosing the epoch by the test part would flatter the test's figures.
      if (validation != Validation::Split && validation != Validation::OwnPart) {
        reject("--patience needs rows to watch: give --validation-split too, or data with a validation part");
      }
      all.emplace_back(EarlyStopping({.patience = *patience_, .verbose = 1, .restore_best_weights = true}));
    }
    if (!checkpoints_.folder.empty()) {
      all.emplace_back(checkpoints_.callback(starting_point(model, validation), data_.images.has_turned_images()));
    } else if (mpi::size() == 1) {  // Ranks would have to agree on the step, and `mpirun` kills them meanwhile.
      all.emplace_back(stop_on_signal_);
    }
    return all;
  }

  // A checkpoint replaces or hides all of these, so a change to one would otherwise be ignored in silence.
  Config starting_point(const Model& model, Validation validation) const {
    Config settings =
        Config::Object{{"--seed", compute_.seed}, {"--learning-rate", to_config(objective_.learning_rate)}};
    const bool has_weights = model_.ends_with(".keras") || model_.ends_with(".h5") || is_pretrained(model_);
    if (!began_without(kWeightsSetting))
      settings.set(kWeightsSetting, has_weights ? weights_checksum(model) : "random");
    if (validation == Validation::OwnPart) settings.set(kValidationSetting, "the validation part");
    data_.scale.add_settings(settings);
    return settings;
  }

  // The model is saved before the test, which may fail.
  History train_and_save(const Model& model, const TrainingData& data, const FitOptions& options) {
    History history;
    try {
      history = data.fit(options);
    } catch (const CheckpointNotSaved& error) {
      warn("{}", error.what());
      save(model, false);
      throw Error(fmt::format("{} lacks the last checkpoint, but the model is saved", checkpoints_.folder));
    } catch (const StopOnSignal::Stopped&) {
      data_.scale.record(model);
      note("Training was stopped by a signal. The model so far is saved in {}",
           save_under_new_name(model, name_for_result(model_, "stopped")).string());
      stop_on_signal_.release();
      throw Error("training was stopped by a signal");  // A container's first process outlives its own signal.
    }
    save(model, !checkpoints_.folder.empty());
    stop_on_signal_.release();
    if (!plot_.empty() && mpi::rank() == 0) {
      save_text(plot_, draw_curves(history));
      note("Drew the curves in {}", plot_);
    }
    return history;
  }

  void save(const Model& model, bool has_checkpoint) {
    on_first_rank(model, [&] { save_here(model, has_checkpoint); });
  }

  void save_here(const Model& model, bool has_checkpoint) {
    data_.scale.record(model);
    const std::string stem = name_for_result(model_, "trained");
    if (output_.empty()) {
      if (has_checkpoint)
        return note("The run is kept in {}; add --output FILE.keras for a model file", checkpoints_.folder);
      output_ = save_under_new_name(model, stem);
    } else {
      try {
        model.save(output_);
      } catch (const Error& error) {
        if (has_checkpoint) throw;
        warn("{}", error.what());
        throw Error(fmt::format("{} could not be written, so the model is saved in {}", output_,
                                save_in_temporary_folder(model, stem).string()));
      }
    }
    note("Saved the model in {}", output_);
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
        {"output", output_.empty() ? Config() : Config(output_)},
    });
  }

  std::string model_;
  DataFlags data_;
  ObjectiveFlags objective_;
  FineTuningFlags tuning_;
  std::string class_weight_;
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
  std::optional<SavedRun> resumed_;
  StopOnSignal stop_on_signal_;
};

const Subcommand<TrainCommand> kTrain(10, "train", "Train a model, and test it");

}  // namespace
}  // namespace kerata::cli
