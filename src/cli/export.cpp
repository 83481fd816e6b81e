#include "cli/commands.h"
#include "cli/flags.h"
#include "cli/model_argument.h"
#include "cli/output.h"
#include "cli/output_files.h"

namespace kerata::cli {
namespace {

// Such as "224,224,3" or "None,3".
Shape parse_shape(const std::string& text) {
  std::vector<std::int64_t> sizes;
  for (const std::string& part : CLI::detail::split(text, ',')) {
    std::int64_t size = kAnySize;
    const std::string word = CLI::detail::trim_copy(part);
    if (word != "None" && !CLI::detail::lexical_cast(word, size))
      reject("--input-shape takes sizes with commas between them, such as 224,224,3 or None,3, but found \"{}\"", text);
    sizes.push_back(size);
  }
  return Shape(sizes);
}

class ExportCommand {
 public:
  void declare(CLI::App& parser) {
    add_model_argument(parser, model_);
    add_file(parser, "--output", output_, "An .onnx file")->required();
    parser
        .add_option("--input-shape", shapes_, "Of a row, once for each input; fixes sizes that the model leaves open")
        ->type_name("N,N,...")
        ->allow_extra_args(false);
    parser.add_option("--opset", options_.opset, "From 18 to 23; by default the lowest that has the model's operators")
        ->check(CLI::Range(18, 23).description(""))
        ->type_name("N");
  }

  void run() {
    OutputFiles({model_}).check("--output", output_, {".onnx"});
    for (const std::string& shape : shapes_) options_.input_shapes.push_back(parse_shape(shape));
    open_model(model_).model.export_onnx(output_, options_);
    warn_if_untrained(model_);
    note("Saved the model in {}", output_);
  }

 private:
  std::string model_, output_;
  std::vector<std::string> shapes_;
  OnnxOptions options_;
};

const Subcommand<ExportCommand> kExport(50, "export", "Write a model as ONNX, for other runtimes, phones and browsers");

}  // namespace

}  // namespace kerata::cli
