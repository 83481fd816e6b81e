#pragma once

#include <string>
#include <vector>

#include "kerata/config.h"
#include "support/dead_server.h"
#include "support/environment.h"
#include "support/testing.h"

namespace kerata::test {

struct Outcome {
  int exit_code;
  std::string out;
  std::string err;
};

// Runs built programs as a user does, in an empty folder that is also their home. Downloads are refused on loopback.
class ProgramTest : public ::testing::Test {
 protected:
  ProgramTest();

  // `arguments` goes through the shell. `program` is one that lies beside the test's own.
  Outcome run(const std::string& arguments, const std::string& program = "kerata") const;
  // Adds --json, expects success, and parses all of standard output.
  Config json(const std::string& arguments) const;
  // Whether kerata exits with 2 before any training, says all of `parts`, prints no result and writes no file.
  ::testing::AssertionResult refuses(const std::string& arguments, const std::vector<std::string>& parts) const;

  // An .npz with that many training and test rows of mnist-5k.
  void write_digits(const std::string& name, int train_rows, int test_rows) const;

  TemporaryFolder folder_;
  Environment environment_;

 private:
  TemporaryFolder streams_;
  DeadServer offline_;
};

inline bool contains(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

}  // namespace kerata::test
