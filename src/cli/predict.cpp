#include "cli/commands.h"
#include "cli/compute_flags.h"
#include "cli/data_flags.h"
#include "cli/fine_tuning.h"
#include "cli/flags.h"
#include "cli/model_argument.h"
#include "cli/output.h"
#include "cli/output_files.h"
#include "cli/streams.h"
#include "kerata/io.h"
#include "kerata/table_model.h"

namespace kerata::cli {
namespace {

class PredictCommand {
 public:
  void declare(CLI::App& parser) {
    add_model_argument(parser, model_);
    data_.declare(parser);
    add_file(parser, "--output", output_, "An .npy or a .csv file, or an .npz with each output by name")->required();
    add_batch_size_flag(parser, batch_size_);
    compute_.declare(parser);
    add_json_flag(parser, json_);
  }

  void run() {
    OutputFiles({model_, data_.data}).check("--output", output_, {".npy", ".csv", ".npz"});
    ReferenceModel opened = compute_.open_with([&] {
      ReferenceModel found = open_model(model_);
      // A language model's logits for every token would be of no use in a file.
      if (is_pretrained(model_) && table_encoding(found.model) && found.model.outputs()[0].rank() == 3)
        found.model = load_pretrained(model_, {.output = PretrainedOutput::Features});
      return found;
    });
    data_.scale.set_model(model_);
    const std::int64_t batch_size = batch_size_.value_or(opened.batch_size);
    if (opened.model.outputs().size() > 1 && !output_.ends_with(".npz")) {
      reject("the model has {} outputs, so --output must be an .npz file", opened.model.outputs().size());
    }
    const Arrays outputs = predict(opened.model, batch_size);
    if (mpi::rank() != 0) return;
    warn_if_untrained(model_);
    save(opened.model, outputs);
    const Array& predictions = outputs.front();
    const Shape& shape = predictions.shape();
    note("Saved predictions of shape {} in {}", to_string(shape), output_);
    if (json_) {
      print_json(Config::Object{
          {"output", output_}, {"samples", predictions.rows()}, {"shape", Config::List(shape.begin(), shape.end())}});
    }
  }

 private:
  Arrays predict(Model& model, std::int64_t batch_size) {
    if (data_.is_stream()) return model.predict_all(stream_inputs(data_, model, batch_size));
    const auto named = data_.load_named(model, false);
    const Arrays x = named ? named->last().x : Arrays(data_.load_inputs(model));
    const std::optional<Dataset> text = text_batches(model, {x, {}, {}}, batch_size, false);
    return text ? model.predict_all(*text) : model.predict_all(x, {.batch_size = batch_size});
  }

  void save(const Model& model, const Arrays& outputs) {
    if (output_.ends_with(".npy")) return save_npy(output_, outputs[0]);
    if (output_.ends_with(".csv")) {
      return save_text(output_,
                       data_.images.with_files_and_classes(model, outputs[0], predictions_to_csv(model, outputs[0])));
    }
    std::map<std::string, Array> named;
    for (const std::string& name : model.output_names()) named.emplace(name, outputs.at(named.size()));
    save_npz(output_, named);
  }

  std::string model_;
  DataFlags data_;
  ComputeFlags compute_;
  std::optional<std::int64_t> batch_size_;
  std::string output_;
  bool json_ = false;
};

const Subcommand<PredictCommand> kPredict(30, "predict", "Write a model's outputs for the test data to a file");

}  // namespace
}  // namespace kerata::cli
