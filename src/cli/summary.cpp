#include <iostream>

#include "cli/commands.h"
#include "cli/flags.h"
#include "cli/model_argument.h"
#include "cli/model_graph.h"
#include "cli/output.h"
#include "cli/output_files.h"

namespace kerata::cli {
namespace {

// The shape of the layer's first output, at its first use. An unknown size is null.
Config output_shape_json(const Model& model, const Layer& layer) {
  for (const Connection* use : model.connections()) {
    if (!use->layer.is(layer)) continue;
    Config::List sizes;
    for (const std::int64_t size : use->output_shapes.front()) sizes.push_back(size == kAnySize ? Config() : size);
    return sizes;
  }
  return {};
}

Config summary_json(const Model& model) {
  Config::List layers;
  for (const Layer& layer : model.layers()) {
    layers.emplace_back(Config::Object{{"name", layer.name()},
                                       {"class_name", layer.class_name()},
                                       {"output_shape", output_shape_json(model, layer)},
                                       {"params", layer.count_params()}});
  }
  std::int64_t trainable = 0;
  for (const Weight& weight : model.trainable_weights()) trainable += weight.shape().elements();
  return Config::Object{{"name", model.name()},
                        {"layers", layers},
                        {"total_params", model.count_params()},
                        {"trainable_params", trainable}};
}

class SummaryCommand {
 public:
  void declare(CLI::App& parser) {
    add_model_argument(parser, model_);
    add_file(parser, "--plot", plot_, "Draw the graph of the layers in an .svg file");
    add_json_flag(parser, json_);
  }

  void run() const {
    OutputFiles({model_}).check("--plot", plot_, {".svg"});
    const Model model = open_model(model_).model;
    if (!plot_.empty()) {
      save_text(plot_, draw_model(model));
      note("Drew the model in {}", plot_);
    }
    if (json_) {
      print_json(summary_json(model));
    } else {
      model.summary(std::cout);
    }
  }

 private:
  std::string model_;
  std::string plot_;
  bool json_ = false;
};

const Subcommand<SummaryCommand> kSummary(40, "summary", "List a model's layers, shapes and weight counts");

}  // namespace
}  // namespace kerata::cli
