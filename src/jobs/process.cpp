#include "jobs/process.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <sstream>
#include <thread>

#include "jobs/descriptor.h"

namespace kerata::jobs {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

std::string shell_word(const std::string& word, bool is_first) {
  const auto is_plain = [&](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           std::string_view("_-+./:,@").find(c) != std::string_view::npos || (c == '=' && !is_first);
  };
  if (!word.empty() && word.front() != '=' && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

// Unlike a pipe, this needs no reader, and no end: ssh leaves a process behind that may keep it open.
Descriptor memory_file() {
  constexpr unsigned kCloseOnExec = 1;
  return {static_cast<int>(syscall(SYS_memfd_create, "kerata", kCloseOnExec)), "a file in memory"};
}

Descriptor memory_file(const std::string& text) {
  Descriptor file = memory_file();
  if (pwrite(file.number(), text.data(), text.size(), 0) != std::ssize(text)) {
    throw Error("cannot write a file in memory");
  }
  return file;
}

std::string contents_of(const Descriptor& file) {
  std::string text;
  std::array<char, 65536> block{};
  for (ssize_t got = 0; (got = pread(file.number(), block.data(), block.size(), std::ssize(text))) > 0;) {
    text.append(block.data(), got);
  }
  return text;
}

pid_t spawn(const Words& words, const std::array<int, 3>& streams) {
  std::vector<char*> arguments;
  for (const std::string& word : words) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  const std::string failure = fmt::format("cannot run {}: is it installed, and on PATH?", words.front());

  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) throw Error(fmt::format("cannot start {}: {}", words.front(), std::generic_category().message(errno)));
  if (child > 0) return child;

  setsid();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (const int number : {SIGHUP, SIGINT, SIGPIPE, SIGTERM}) std::signal(number, SIG_DFL);
  for (int i = 0; i < 3; ++i) dup2(streams[i], i);
  if (getppid() == parent) execvp(arguments.front(), arguments.data());
  std::ignore = write(STDERR_FILENO, failure.data(), failure.size());
  _exit(Finished::kNotStarted);
}

void kill_and_reap(pid_t child) {
  kill(-child, SIGKILL);
  kill(child, SIGKILL);  // It may have no group of its own yet.
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
}

int wait_for(pid_t child, const GiveUp& give_up) {
  int status = 0;
  for (Seconds nap(0.001);; nap = std::min(nap * 1.3, Seconds(0.1))) {
    const pid_t ended = waitpid(child, &status, WNOHANG);
    if (ended == child) return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    if (ended < 0) throw Error("cannot wait for a program: SIGCHLD must not be ignored");
    try {
      if (give_up && give_up()) break;
    } catch (...) {  // It may call the program's Watcher.
      kill_and_reap(child);
      throw;
    }
    std::this_thread::sleep_for(nap);
  }
  kill_and_reap(child);
  return Finished::kGivenUp;
}

}  // namespace

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Words split_at_zeros(const std::string& text) {
  Words words;
  std::istringstream stream(text);
  for (std::string word; std::getline(stream, word, '\0');) words.push_back(word);
  return words;
}

std::string shell_line(const Words& words) {
  Words quoted;
  for (const std::string& word : words) quoted.push_back(shell_word(word, quoted.empty()));
  return join(quoted, " ");
}

std::string Command::to_line() const {
  std::string line = shell_line(words);
  if (!input.empty()) line += " < " + shell_line({input});
  if (!output.empty()) line += " > " + shell_line({output});
  if (!text.empty()) line += " # The runner gives it its input.";
  return line;
}

std::string Finished::complaint() const {
  constexpr std::size_t kLongest = 2000;
  if (code == kGivenUp) return "it did not answer in time";
  const std::string text = errors.substr(0, errors.find_last_not_of(" \r\n") + 1);
  if (text.empty()) return fmt::format("exit code {}", code);
  return text.substr(text.size() - std::min(text.size(), kLongest));
}

GiveUp after_seconds(double seconds, GiveUp sooner) {
  return [end = Clock::now() + Seconds(seconds), sooner = std::move(sooner)] {
    return Clock::now() >= end || (sooner && sooner());
  };
}

Finished run_program(const Command& command, const GiveUp& give_up) {
  const Descriptor input = command.input.empty() ? memory_file(command.text) : Descriptor(command.input, O_RDONLY);
  const bool captures = command.output.empty();
  if (!captures) std::filesystem::remove(command.output);  // A program that was given up may still write to the old.
  const Descriptor output = captures ? memory_file() : Descriptor(command.output, O_WRONLY | O_CREAT);
  const Descriptor errors = memory_file();
  const int code = wait_for(spawn(command.words, {input.number(), output.number(), errors.number()}), give_up);
  return {code, captures ? contents_of(output) : "", contents_of(errors)};
}

void sleep_seconds(double seconds, const GiveUp& give_up) {
  const GiveUp done = after_seconds(seconds, give_up);
  while (!done()) std::this_thread::sleep_for(Seconds(std::min(seconds, 0.05)));
}

}  // namespace kerata::jobs
