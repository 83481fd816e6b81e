#include <iostream>

#include "cli/commands.h"
#include "cli/compute_flags.h"
#include "cli/data_flags.h"
#include "cli/fine_tuning.h"
#include "cli/flags.h"
#include "cli/model_argument.h"
#include "cli/objective.h"
#include "cli/output.h"
#include "cli/streams.h"

namespace kerata::cli {
namespace {

class EvaluateCommand {
 public:
  void declare(CLI::App& parser) {
    add_model_argument(parser, model_);
    data_.declare(parser);
    add_batch_size_flag(parser, batch_size_);
    objective_.declare_scores(parser);
    compute_.declare(parser);
    add_json_flag(parser, json_);
  }

  void run() {
    ReferenceModel opened = compute_.open(model_);
    objective_.apply_to(opened.model);
    data_.scale.set_model(model_);
    const Scores scores = evaluate(opened.model, batch_size_.value_or(opened.batch_size));
    if (json_) {
      print_json(scores.to_json());
    } else {
      std::cout << scores.to_line() << '\n';
    }
  }

 private:
  Scores evaluate(Model& model, std::int64_t batch_size) {
    if (data_.is_stream()) {
      const Streams stream = stream_for_evaluation(data_, model, batch_size);
      warn_if_untrained(model_);
      return {model.evaluate(*stream.test), stream.test_rows};
    }
    if (const auto named = data_.load_named(model, true)) {
      const Batch& part = named->last();
      warn_if_untrained(model_);
      return {model.evaluate(part.x, part.y, {.batch_size = batch_size, .sample_weight = part.sample_weight}),
              part.rows()};
    }
    const datasets::Examples test = data_.load_for_evaluation(model);
    warn_if_untrained(model_);
    if (const auto text = text_batches(model, {test.x, test.y, test.sample_weight}, batch_size, true))
      return {model.evaluate(*text), test.x.rows()};
    return {model.evaluate(test.x, test.y, {.batch_size = batch_size, .sample_weight = test.sample_weight}),
            test.x.rows()};
  }

  std::string model_;
  DataFlags data_;
  ObjectiveFlags objective_;
  ComputeFlags compute_;
  std::optional<std::int64_t> batch_size_;
  bool json_ = false;
};

const Subcommand<EvaluateCommand> kEvaluate(20, "evaluate", "Print a model's loss and metrics on the test data");

}  // namespace
}  // namespace kerata::cli
