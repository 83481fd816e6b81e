#include "cli/commands.h"
#include "cli/compute_flags.h"
#include "cli/data_flags.h"
#include "cli/flags.h"
#include "cli/model_argument.h"
#include "cli/output.h"
#include "cli/output_files.h"
#include "cli/streams.h"
#include "kerata/io.h"

namespace kerata::cli {
namespace {

class PredictCommand {
 public:
  void declare(CLI::App& parser) {
    add_model_argument(parser, model_);
    data_.declare(parser);
    add_file(parser, "--output", output_, "An .npy or a .csv file")->required();
    add_batch_size_flag(parser, batch_size_);
    compute_.declare(parser);
    add_json_flag(parser, json_);
  }

  void run() {
    OutputFiles({model_, data_.data}).check("--output", output_, {".npy", ".csv"});
    ReferenceModel opened = compute_.open(model_);
    data_.scale.set_model(model_);
    const std::int64_t batch_size = batch_size_.value_or(opened.batch_size);
    const Array predictions = data_.is_stream()
                                  ? opened.model.predict(stream_inputs(data_, opened.model, batch_size))
                                  : opened.model.predict(data_.load_inputs(opened.model), {.batch_size = batch_size});
    if (mpi::rank() != 0) return;
    warn_if_untrained(model_);
    if (output_.ends_with(".npy")) {
      save_npy(output_, predictions);
    } else {
      const std::string csv = predictions_to_csv(opened.model, predictions);
      save_text(output_, data_.images.with_files_and_classes(opened.model, predictions, csv));
    }
    const Shape& shape = predictions.shape();
    note("Saved predictions of shape {} in {}", to_string(shape), output_);
    if (json_) {
      print_json(Config::Object{
          {"output", output_}, {"samples", predictions.rows()}, {"shape", Config::List(shape.begin(), shape.end())}});
    }
  }

 private:
  std::string model_;
  DataFlags data_;
  ComputeFlags compute_;
  std::optional<std::int64_t> batch_size_;
  std::string output_;
  bool json_ = false;
};

const Subcommand<PredictCommand> kPredict(3, "predict", "Write a model's outputs for the test data to a file");

}  // namespace
}  // namespace kerata::cli
