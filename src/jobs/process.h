#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace kerata::jobs {

using Words = std::vector<std::string>;

Words operator+(Words first, const Words& second);

// Each word ends in a zero byte.
Words split_at_zeros(const std::string& text);

// The line that a POSIX shell splits into exactly these words. All text that crosses a shell goes through here.
std::string shell_line(const Words& words);

struct Command {
  Words words;
  std::filesystem::path input;   // By default, `text`.
  std::filesystem::path output;  // By default, Finished::output.
  std::string text;              // The input, if no file is named. It is never shown.

  // With its redirections, to be shown.
  std::string to_line() const;
};

struct Finished {
  static constexpr int kGivenUp = -1;
  static constexpr int kNotStarted = 127;
  static constexpr int kSshFailed = 255;

  int code = 0;  // 128 plus the signal, if one ended it.
  std::string output;
  std::string errors;

  bool ok() const { return code == 0; }
  // The end of `errors`, or else the code.
  std::string complaint() const;
};

using GiveUp = std::function<bool()>;

// True once the time has passed, or `sooner` is.
GiveUp after_seconds(double seconds, GiveUp sooner = {});

// Runs a program with no shell, and kills it if `give_up` says so. It has a session of its own, so that Ctrl-C leaves
// it to finish, but it dies with this process, so that nothing is done for a runner that is gone.
Finished run_program(const Command& command, const GiveUp& give_up = {});

// Sleeps, but no longer than until `give_up` says so.
void sleep_seconds(double seconds, const GiveUp& give_up = {});

}  // namespace kerata::jobs
