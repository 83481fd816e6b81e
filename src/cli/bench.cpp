#include "cli/charts.h"
#include "cli/commands.h"
#include "cli/compute_flags.h"
#include "cli/data_flags.h"
#include "cli/flags.h"
#include "cli/model_argument.h"
#include "cli/output.h"
#include "cli/output_files.h"
#include "cli/step_profiler.h"
#include "cli/step_timer.h"
#include "kerata/io.h"
#include "kerata/version.h"

namespace kerata::cli {
namespace {

// For nonneg, which takes no images: 57 uniform inputs, and 3 targets that are linear in them.
datasets::Split generated_table() {
  constexpr std::int64_t kRows = 32000;
  constexpr std::int64_t kInputs = 57;
  constexpr std::int64_t kTargets = 3;
  Array x = Array::uninitialized({kRows, kInputs});
  Array y = Array::zeros({kRows, kTargets});
  float* input = x.mutable_values().data();
  float* targets = y.mutable_values().data();
  std::uint32_t state = 1;
  for (std::int64_t row = 0; row < kRows; ++row, targets += kTargets) {
    for (std::int64_t column = 0; column < kInputs; ++column, ++input) {
      state = state * 1664525 + 1013904223;
      *input = static_cast<float>(state >> 8) * 0x1p-24F;
      targets[column % kTargets] += *input / kInputs;
    }
  }
  return {.train = {x, y}};
}

// The same on every device, so that accuracies compare, and few enough to take seconds on a CPU.
std::int64_t default_steps(const Model& model) {
  const std::int64_t weights = model.count_params();
  return weights > 30'000'000 ? 5 : weights > 1'000'000 ? 50 : weights > 100'000 ? 200 : 2000;
}

Config test_accuracy(Model& model, const datasets::Examples& test, std::int64_t batch_size) {
  for (const auto& [name, value] : model.evaluate(test.x, test.y, {.batch_size = batch_size, .verbose = 0})) {
    if (name.ends_with("accuracy") || name == "acc") return value;
  }
  return {};
}

void print_runs(const Config::List& runs) {
  std::vector<std::vector<std::string>> table{
      {"model", "device", "replicas", "steps", "ms/step", "us/sample", "compile s", "accuracy", "% time saved"}};
  for (const Config& run : runs) {
    const auto number = [&](std::string_view key, int decimals) {
      return run.at(key).is_null() ? "-" : fmt::format("{:.{}f}", run.at(key).as_number(), decimals);
    };
    table.push_back({run.at("model").as_string(), run.at("device").as_string(), number("replicas", 0),
                     number("steps", 0), number("step_ms", 3), number("sample_us", 2), number("compile_seconds", 2),
                     number("accuracy", 4), number("percent_time_saved", 1)});
  }
  print_table(table, 2);
  for (const Config& run : runs) {
    if (run.at("profile").is_null()) continue;
    fmt::print("\nThe kernels of {}:\n", run.at("model").as_string());
    print_profile(run.at("profile"));
  }
}

class BenchCommand {
 public:
  void declare(CLI::App& parser) {
    parser.add_option("MODEL", models_, "Reference models or compiled model files (default: the five)")->type_name("");
    data_.declare(parser);
    add_batch_size_flag(parser, batch_size_);
    add_count(parser, "--warmup", warmup_, "Steps before the timed ones (default: 8)");
    add_count(parser, "--steps", steps_, "Timed steps (default: 5 to 2000, by the model's size)");
    parser.add_flag("--no-test", no_test_, "Do not measure the accuracy");
    parser.add_flag("--profile", profile_, "List each kernel of the cpu device, against the machine's ceilings");
    add_file(parser, "--plot", plot_, "Draw the times in an .svg file");
    parser.add_option("--device", devices_, "The devices to compare with the first (default: auto)")
        ->option_text("A,B")
        ->delimiter(',')
        ->allow_extra_args(false);
    compute_.declare_all_but_device(parser);
    add_json_flag(parser, json_);
  }

  void run() const {
    std::vector<std::string> inputs = models_;
    inputs.push_back(data_.data);
    OutputFiles(inputs).check("--plot", plot_, {".svg"});
    // A slip in the last name should not cost the earlier runs.
    for (const std::string& model : models_) check_model_exists(model);
    for (const std::string& device : devices_) {
      if (device != "auto") Placement::of_type(device);
    }
    Config::List runs;
    std::vector<BarGroup> chart;
    for (const std::string& model : models_) {
      BarGroup& group = chart.emplace_back(model);
      for (const std::string& device : devices_) {
        Config run = measure(model, device, runs.empty());
        const double time = run.at("sample_us").as_number();
        run.set("percent_time_saved", group.bars.empty() ? Config() : 100 * (1 - time / group.bars.front().value));
        group.bars.push_back({run.at("device").as_string(), time});
        runs.push_back(std::move(run));
      }
    }
    if (!plot_.empty()) save_text(plot_, draw_bars("Training time a sample (shorter is better)", "µs", chart));
    if (json_) {
      print_json(Config::Object{{"version", std::string(version())}, {"results", runs}});
    } else {
      print_runs(runs);
    }
  }

 private:
  // Start-up time and peak memory belong to the process, so they say something only of its first run.
  Config measure(const std::string& name, const std::string& device, bool first_run) const {
    ComputeFlags compute = compute_;
    compute.device = device;
    if (device == "cpu" && devices_.size() > 1) compute.replicas = 0;  // --replicas is for the others.
    ReferenceModel opened = compute.open(name);
    Model& model = opened.model;
    if (!model.compile_options()) reject("{} has no optimizer and loss, so it cannot be timed", name);
    DataFlags data = data_;  // Each model settles its own scale.
    data.scale.set_model(name);
    const datasets::Split parts = name == "nonneg" ? generated_table() : data.load_for_training(model);
    const datasets::Examples &train = parts.train, &test = parts.test.x.defined() ? parts.test : parts.validation;
    const std::int64_t batch_size = batch_size_.value_or(opened.batch_size);
    const std::int64_t steps = steps_.value_or(default_steps(model));

    note("Timing {} on {}: {} + {} steps", name, model.placement().type(), warmup_, steps);
    StepTimer timer(warmup_, steps);
    StepProfiler profiler(warmup_);
    std::vector<CallbackRef> callbacks{timer};
    const bool profiled = profile_ && model.placement().type() == "cpu";
    if (profiled) callbacks.emplace_back(profiler);
    if (profile_ && !profiled) warn("--profile sees only the kernels of cpu, not of {}", model.placement().type());
    const History history =
        model.fit(Dataset::from_arrays(train.x, train.y, train.sample_weight).shuffle().repeat().batch(batch_size),
                  {.verbose = 0, .callbacks = callbacks, .steps_per_epoch = warmup_ + steps});
    Config run = Config::Object{
        {"model", name},
        {"device", std::string(model.placement().type())},
        {"replicas", model.placement().replicas()},
        {"precision", model.precision() == Precision::BF16 ? "bf16" : "f32"},
        {"weights", model.count_params()},
        {"batch_size", batch_size},
        {"warmup", warmup_},
        {"steps", steps},
        {"step_ms", timer.median_step_seconds() * 1e3},
        {"sample_us", timer.median_step_seconds() * 1e6 / static_cast<double>(batch_size)},
        {"compile_seconds", model.compilations().seconds},
        {"first_step_seconds", first_run ? Config(timer.first_step_seconds()) : Config()},
        {"peak_memory_bytes", first_run ? Config(peak_memory_bytes()) : Config()},
        {"loss", history["loss"].back()},
    };
    run.set("accuracy", test.x.defined() && !no_test_ ? test_accuracy(model, test, batch_size) : Config());
    return run.set("profile", profiled ? profiler.report() : Config());
  }

  std::vector<std::string> models_ = reference_model_names();
  std::vector<std::string> devices_{"auto"};
  DataFlags data_{.data = "mnist-5k"};
  ComputeFlags compute_;
  std::optional<std::int64_t> batch_size_;
  std::int64_t warmup_ = 8;
  std::optional<std::int64_t> steps_;
  bool no_test_ = false;
  bool profile_ = false;
  std::string plot_;
  bool json_ = false;
};

const Subcommand<BenchCommand> kBench(70, "bench", "Time the training of models, and compare devices");

}  // namespace
}  // namespace kerata::cli
