#include "support/devices.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "core/format.h"
#include "support/testing.h"

namespace kerata::test {
namespace {

class OwnCache : public ::testing::Environment {
  void SetUp() override { setenv("KERATA_CACHE", folder_.emplace().path().c_str(), /*replace=*/0); }

  std::optional<TemporaryFolder> folder_;
};

const ::testing::Environment* const kOwnCache = ::testing::AddGlobalTestEnvironment(new OwnCache);

void rerun_in_libtpu_sandbox() {
  const char* libtpu = std::getenv("KERATA_TEST_LIBTPU");
  if (libtpu == nullptr) GTEST_SKIP() << "KERATA_TEST_LIBTPU does not name a folder that holds the libtpu package";
  const ::testing::TestInfo& test = *::testing::UnitTest::GetInstance()->current_test_info();
  std::vector<std::string> words{"unshare",
                                 "-rn",
                                 "env",
                                 "KERATA_TEST_SANDBOXED=1",
                                 fmt::format("KERATA_PJRT_PLUGIN={}", libtpu),
                                 "TPU_SKIP_MDS_QUERY=1",
                                 "TPU_ACCELERATOR_TYPE=v5litepod-8",
                                 "TPU_WORKER_HOSTNAMES=localhost",
                                 "TPU_WORKER_ID=0",
                                 "ALLOW_MULTIPLE_LIBTPU_LOAD=1",
                                 "TPU_LOG_DIR=disabled",
                                 std::filesystem::read_symlink("/proc/self/exe"),
                                 "--gtest_brief=1",
                                 fmt::format("--gtest_filter={}.{}", test.test_suite_name(), test.name())};
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  pid_t child = 0;
  ASSERT_EQ(posix_spawnp(&child, arguments[0], nullptr, nullptr, arguments.data(), environ), 0) << "no unshare";
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0) << "the test failed in the sandbox; its output is above";
}

}  // namespace

std::vector<std::string> device_names() {
  std::vector<std::string> names{"cpu", "xla-cpu"};
  const char* extra = std::getenv("KERATA_TEST_DEVICE");
  if (extra != nullptr && *extra != '\0' && std::ranges::count(names, extra) == 0) names.emplace_back(extra);
  return names;
}

bool inside_libtpu_sandbox() {
  if (std::getenv("KERATA_TEST_SANDBOXED") != nullptr) return true;
  rerun_in_libtpu_sandbox();
  return false;
}

}  // namespace kerata::test
