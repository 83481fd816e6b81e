#include "cli/program.h"

#include <sys/wait.h>

#include "core/file.h"
#include "core/format.h"
#include "kerata/datasets.h"
#include "kerata/io.h"

namespace kerata::test {

ProgramTest::ProgramTest() {
  environment_.set("HOME", folder_.path());
  environment_.set("KERAS_HOME", "");
  environment_.set("KERATA_DATA", folder_.path());
  environment_.set("KERATA_CACHE", streams_ / "cache");
  environment_.set("KERATA_DATA_URL", offline_.url());
  environment_.set("no_proxy", "*");
}

Outcome ProgramTest::run(const std::string& arguments, const std::string& program) const {
  const std::filesystem::path path = std::filesystem::read_symlink("/proc/self/exe").replace_filename(program);
  const std::string command = fmt::format("cd '{0}' && '{1}' >'{2}/out' 2>'{2}/err' {3}", folder_.path().string(),
                                          path.string(), streams_.path().string(), arguments);
  const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_file(streams_ / "out"), read_file(streams_ / "err")};
}

Config ProgramTest::json(const std::string& arguments) const {
  const Outcome outcome = run(arguments + " --json");
  EXPECT_EQ(outcome.exit_code, 0) << arguments << '\n' << outcome.err;
  return Config::parse(outcome.out);
}

::testing::AssertionResult ProgramTest::refuses(const std::string& arguments,
                                                const std::vector<std::string>& parts) const {
  const auto files = [&] { return std::distance(std::filesystem::directory_iterator(folder_.path()), {}); };
  const auto files_before = files();
  const Outcome outcome = run(arguments);
  const bool says_all = std::ranges::all_of(parts, [&](const auto& part) { return contains(outcome.err, part); });
  const bool trained = contains(outcome.err, "Epoch");
  if (outcome.exit_code == 2 && says_all && !trained && outcome.out.empty() && files() == files_before) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "exit code " << outcome.exit_code << ", " << files() - files_before
                                       << " new files\n"
                                       << outcome.out << outcome.err;
}

void ProgramTest::write_digits(const std::string& name, int train_rows, int test_rows) const {
  static const datasets::Split digits = datasets::mnist_5k();
  save_npz(folder_ / name, {{"x_train", digits.train.x.slice(0, train_rows)},
                            {"y_train", digits.train.y.slice(0, train_rows)},
                            {"x_test", digits.test.x.slice(0, test_rows)},
                            {"y_test", digits.test.y.slice(0, test_rows)}});
}

}  // namespace kerata::test
