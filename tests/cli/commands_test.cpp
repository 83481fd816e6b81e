#include <sstream>

#include "cli/program.h"
#include "core/file.h"
#include "kerata/io.h"
#include "kerata/version.h"

namespace kerata::test {
namespace {

using Commands = ProgramTest;

TEST_F(Commands, HelpAndVersionGoToStandardOutput) {
  EXPECT_EQ(run("--version").out, "kerata " + std::string(version()) + "\n");
  for (const std::string command : {"train", "evaluate", "predict", "summary", "devices", "bench"}) {
    EXPECT_TRUE(contains(run("--help").out, command));
    const Outcome help = run(command + " --help");
    EXPECT_EQ(help.exit_code, 0);
    EXPECT_TRUE(contains(help.out, "--json")) << command;
    EXPECT_EQ(run("help " + command).out, help.out);
  }
  EXPECT_EQ(run("help").out, run("--help").out);
}

TEST_F(Commands, AResultThatCannotBePrintedIsAFailure) { EXPECT_EQ(run("summary mlp --json >/dev/full").exit_code, 1); }

TEST_F(Commands, DevicesStartWithTheCpu) {
  const Config cpu = json("devices").at("devices").as_list().at(0);
  EXPECT_EQ(cpu.at("name").as_string(), "/CPU:0");
  EXPECT_NE(cpu.at("kind").as_string(), "");
  EXPECT_GT(cpu.at("memory_bytes").as_integer(), 0);
}

TEST_F(Commands, SummaryCountsTheWeightsAsKerasDoes) {
  const std::map<std::string, std::int64_t> weights{{"mlp", 407'050},
                                                    {"wide-conv", 102'768'650},
                                                    {"big-mlp", 20'037'642},
                                                    {"convnet", 38'375'818},
                                                    {"nonneg", 18'089}};
  for (const auto& [name, count] : weights) EXPECT_EQ(json("summary " + name).at("total_params").as_integer(), count);
  EXPECT_EQ(json("summary mlp").at("layers").as_list().back().at("output_shape").dump(), "[null, 10]");
  EXPECT_TRUE(contains(run("summary mlp").out, "407,050"));
}

TEST_F(Commands, PredictWritesARowForEachTestRowInEitherFormat) {
  write_digits("d.npz", 20, 7);
  EXPECT_EQ(json("predict mlp --data d.npz --output p.npy").at("shape").dump(), "[7, 10]");
  const Outcome outcome = run("predict mlp --data d.npz --output p.csv");
  EXPECT_TRUE(contains(outcome.err, "random weights")) << outcome.err;

  std::istringstream csv(read_file(folder_ / "p.csv"));
  std::string line;
  std::getline(csv, line);
  EXPECT_TRUE(line.starts_with("output_0,output_1,") && line.ends_with(",output_9")) << line;
  Arrays rows;
  while (std::getline(csv, line)) {
    std::vector<float> values;
    std::istringstream cells(line);
    for (std::string cell; std::getline(cells, cell, ',');) values.push_back(std::stof(cell));
    rows.emplace_back(Shape{1, 10}, values);
  }
  EXPECT_EQ(concatenate(rows), load_npy(folder_ / "p.npy"));
}

TEST_F(Commands, BenchTrainsAsTrainDoesAndComparesWithTheFirstDevice) {
  const std::string common = " --data mnist-5k --batch-size 100";
  const Config::List results =
      json("bench mlp nonneg --device cpu,cpu --warmup 3 --steps 42 --plot b.svg" + common).at("results").as_list();
  ASSERT_EQ(results.size(), 4U);
  const Config trained = json("train mlp --epochs 1 --steps-per-epoch 45" + common);
  EXPECT_NEAR(results[0].at("accuracy").as_number(), trained.at("test").at("sparse_categorical_accuracy").as_number(),
              0.03);
  EXPECT_EQ(results[1].at("loss"), results[0].at("loss"));
  EXPECT_TRUE(results[2].at("accuracy").is_null());

  const double first = results[0].at("step_ms").as_number();
  EXPECT_NEAR(results[0].at("sample_us").as_number(), first * 10, 1e-6);
  EXPECT_NEAR(results[1].at("percent_time_saved").as_number(), 100 - 100 * results[1].at("step_ms").as_number() / first,
              1e-6);
  EXPECT_GT(results[0].at("first_step_seconds").as_number(), results[0].at("compile_seconds").as_number());
  EXPECT_GT(results[0].at("peak_memory_bytes").as_integer(), 407'050 * 4);
  EXPECT_TRUE(results[1].at("peak_memory_bytes").is_null());
  EXPECT_TRUE(contains(read_file(folder_ / "b.svg"), ">nonneg<"));
}

}  // namespace
}  // namespace kerata::test
