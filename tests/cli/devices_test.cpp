#include <cstdlib>

#include "cli/program.h"
#include "core/file.h"
#include "support/devices.h"

namespace kerata::test {
namespace {

using OnReplicas = ProgramTest;

TEST_F(OnReplicas, MlpReachesItsAccuracyAndASecondRunCompilesNothing) {
  const char* data = std::getenv("KERATA_TEST_DATA");
  if (data == nullptr) GTEST_SKIP() << "KERATA_TEST_DATA is not set";
  const std::string command = "train mlp --device xla-cpu --replicas 8 --data '" + std::string(data) + "/mnist'";
  const Config first = json(command);
  EXPECT_EQ(first.at("device").as_string(), "xla-cpu");
  EXPECT_EQ(first.at("replicas").as_integer(), 8);
  EXPECT_EQ(first.at("compilations").as_integer(), 2);
  EXPECT_NEAR(first.at("test").at("sparse_categorical_accuracy").as_number(), 0.967, 0.005);

  const Config second = json(command + " --epochs 1");
  EXPECT_EQ(second.at("compilations").as_integer(), 0);
  EXPECT_NEAR(second.at("history").at("loss").as_list()[0].as_number(),
              first.at("history").at("loss").as_list()[0].as_number(), 1e-5);
}

TEST_F(OnReplicas, AnotherSeedOrRateUsesTheCachedPrograms) {
  write_digits("d.npz", 50, 20);
  const std::string command = "train mlp --data d.npz --epochs 1 --device xla-cpu --replicas 2";
  EXPECT_EQ(json(command).at("compilations").as_integer(), 2);
  EXPECT_EQ(json(command + " --seed 5 --learning-rate 0.5").at("compilations").as_integer(), 0);
}

TEST_F(OnReplicas, BadRequestsAreRefused) {
  EXPECT_TRUE(refuses("train mlp --data mnist-5k --device xla-cpu --replicas 9", {"9 replicas", "has 8"}));
  EXPECT_TRUE(refuses("compile mlp --target gpu", {"tpu:v5e:2x4"}));
  EXPECT_TRUE(refuses("compile mlp --target tpu:v9:2x2 --emit step.mlir", {"v9:2x2", "v5e"}));
  environment_.set("KERATA_PJRT_PLUGIN", folder_ / "missing.so");
  EXPECT_TRUE(refuses("train mlp --data mnist-5k --device xla-cpu", {"missing.so", "xla-cpu-pjrt", "/CPU:0"}));
  EXPECT_TRUE(refuses("compile mlp --target tpu:v5e:2x4 --emit step.mlir", {"missing.so", "pip install", "libtpu"}));
}

using SlowCompile = ProgramTest;

TEST_F(SlowCompile, ReportsOneCoreAndEmitsTheProgram) {
  if (!inside_libtpu_sandbox()) return;
  const Config spread = json("compile mlp --target tpu:v5e:2x4 --precision bf16 --emit step.mlir");
  const Config alone = json("compile mlp --target tpu:v5e:1x1 --precision bf16 --batch-size 128");
  EXPECT_EQ(spread.at("replicas").as_integer(), 8);
  EXPECT_EQ(alone.at("replicas").as_integer(), 1);
  EXPECT_NEAR(spread.at("flops").as_number() / alone.at("flops").as_number(), 1, 0.05);
  for (const char* key : {"compile_seconds", "bytes_accessed", "peak_memory_bytes"}) {
    EXPECT_GT(spread.at(key).as_number(), 0) << key;
  }
  EXPECT_TRUE(contains(read_file(folder_ / "step.mlir"), "mhlo.num_replicas = 8"));
  EXPECT_TRUE(refuses("compile wide-conv --target tpu:v5e:1x1 --batch-size 50000", {"does not fit", "15.75G"}));
}

}  // namespace
}  // namespace kerata::test
