#include <iostream>

#include "cli/charts.h"
#include "cli/commands.h"
#include "cli/data_flags.h"
#include "cli/flags.h"
#include "cli/objective.h"
#include "cli/output.h"
#include "cli/streams.h"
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

class TrainCommand {
 public:
  void declare(CLI::App& parser) {
    add_model_argument(parser, model_);
    data_.declare(parser);
    add_count(parser, "--epochs", epochs_,
              "Default: 5 for a reference model, 1 for a file, 10 for conv:, 10 to 300 for dense:");
    add_count(parser, "--batch-size", batch_size_, "The global batch (default: the reference model's, or 32)");
    add_count(parser, "--steps-per-epoch", steps_per_epoch_, "Batches an epoch; the data repeats as needed");
    parser.add_option("--validation-split", validation_split_, "Validate on this share of the rows, from the end")
        ->type_name("F");
    parser.add_flag("--no-shuffle", no_shuffle_, "Keep the rows in their order");
    objective_.declare_optimizer(parser);
    objective_.declare_scores(parser);
    add_file(parser, "--output", output_, "Save the trained model as a .keras file");
    add_file(parser, "--plot", plot_, "Draw the loss and the metrics in an .svg file");
    compute_.declare(parser);
    add_json_flag(parser, json_);
  }

  void run() {
    if (!(validation_split_ >= 0 && validation_split_ < 1)) {
      reject("--validation-split must be at least 0 and less than 1, but is {}", validation_split_);
    }
    check_output("--output", output_, {".keras"});
    check_output("--plot", plot_, {".svg"});
    data_.table.hold_out(validation_split_, !no_shuffle_);
    ReferenceModel opened = compute_.open_with([&] {
      if (is_conv_name(model_)) return data_.images.make_conv(model_, data_.data);
      return is_dense_name(model_) ? data_.table.make_dense(model_, data_.data) : open_model(model_);
    });
    Model& model = opened.model;
    objective_.apply_to(model);

    const FitOptions options{.batch_size = batch_size_.value_or(opened.batch_size),
                             .epochs = epochs_.value_or(opened.epochs),
                             .validation_split = validation_split_,
                             .shuffle = !no_shuffle_,
                             .steps_per_epoch = steps_per_epoch_ ? steps_per_epoch_ : opened.steps_per_epoch};
    const bool validates = opened.validates && validation_split_ == 0;
    const auto [history, scores] =
        data_.is_stream() ? fit_stream(model, options, validates) : fit_arrays(model, options, validates);
    save(model, history);
    report(model, history, scores);
  }

 private:
  using Trained = std::pair<History, std::optional<Scores>>;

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
  ComputeFlags compute_;
  std::optional<std::int64_t> epochs_;
  std::optional<std::int64_t> batch_size_;
  std::optional<std::int64_t> steps_per_epoch_;
  double validation_split_ = 0;
  bool no_shuffle_ = false;
  std::string output_;
  std::string plot_;
  bool json_ = false;
};

}  // namespace

void add_train(CLI::App& program) { add_command<TrainCommand>(program, "train", "Train a model, and test it"); }

}  // namespace kerata::cli
