#include "cli/commands.h"
#include "cli/compute_flags.h"
#include "cli/flags.h"
#include "cli/model_argument.h"
#include "cli/objective.h"
#include "cli/output.h"
#include "cli/output_files.h"

namespace kerata::cli {
namespace {

class CompileCommand {
 public:
  void declare(CLI::App& parser) {
    add_model_argument(parser, model_);
    parser.add_option("--target", target_, "Such as tpu:v5e:2x4, gpu:h100 or gpu:h100:8; it need not be here")
        ->type_name("tpu:TOPOLOGY|gpu:CARD")
        ->required();
    add_batch_size_flag(parser, batch_size_);
    add_precision_flag(parser, precision_);
    add_shard_flag(parser, sharding_);
    objective_.declare_optimizer(parser);
    objective_.declare_scores(parser);
    add_file(parser, "--emit", emit_, "Write the step's StableHLO to an .mlir file");
    add_json_flag(parser, json_);
  }

  void run() const {
    OutputFiles({model_}).check("--emit", emit_, {".mlir"});
    ReferenceModel opened = open_model(model_);
    objective_.apply_to(opened.model);
    apply_precision(precision_, opened.model);
    const std::int64_t batch_size = batch_size_.value_or(opened.batch_size);
    note("Compiling the training step of {} for {}, with a batch of {}", model_, target_, batch_size);
    const StepCost cost =
        opened.model.compile_for(target_, {.batch_size = batch_size, .emit = emit_, .sharding = sharding_});
    if (json_) {
      print_json(Config::Object{{"replicas", cost.replicas},
                                {"compile_seconds", cost.compile_seconds},
                                {"flops", cost.flops},
                                {"bytes_accessed", cost.bytes_accessed},
                                {"peak_memory_bytes", cost.peak_memory_bytes},
                                {"argument_bytes", cost.argument_bytes},
                                {"temporary_bytes", cost.temporary_bytes}});
      return;
    }
    const auto in_units = [](double amount, double unit) {
      return amount > 0 ? fmt::format("{:.2f}", amount / unit) : "unknown";
    };
    print_table({{"replicas", fmt::to_string(cost.replicas)},
                 {"seconds to compile", in_units(cost.compile_seconds, 1)},
                 {"GFLOP a step, on each core", in_units(cost.flops, 1e9)},
                 {"MB accessed a step, on each core", in_units(cost.bytes_accessed, 1e6)},
                 {"peak MB, on each core", in_units(static_cast<double>(cost.peak_memory_bytes), 1e6)},
                 {"  of which state and batch", in_units(static_cast<double>(cost.argument_bytes), 1e6)},
                 {"  of which temporary", in_units(static_cast<double>(cost.temporary_bytes), 1e6)}},
                1);
  }

 private:
  std::string model_;
  std::string target_;
  std::optional<std::int64_t> batch_size_;
  std::string precision_;
  Sharding sharding_ = Sharding::None;
  ObjectiveFlags objective_;
  std::string emit_;
  bool json_ = false;
};

const Subcommand<CompileCommand> kCompile(
    80, "compile", "Learn whether a model fits a TPU or GPU, and what a step costs, without one");

}  // namespace
}  // namespace kerata::cli
