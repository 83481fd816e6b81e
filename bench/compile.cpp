// Times the way to a deep model's first step, and eager additions of small tensors. Exits with 0 whatever they take.

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <limits>
#include <string>

#include "kerata/kerata.h"

namespace {

using namespace kerata;

// Another process can only make a run slower, so the fastest counts.
template <class Work>
double least_seconds(int runs, const Work& work) {
  double least = std::numeric_limits<double>::infinity();
  for (int run = 0; run < runs; ++run) {
    const auto start = std::chrono::steady_clock::now();
    const auto kept = work(run);
    least = std::min(least, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return least;
}

// Builds, traces, differentiates, simplifies and compiles, and takes one step.
double seconds_to_first_step(int blocks, int runs) {
  constexpr std::int64_t kWidth = 16;
  const DeviceScope scope = device("/CPU:0");
  return least_seconds(runs, [&](int run) {
    const Symbol input = Input({kWidth});
    Symbol hidden = input;
    for (int block = 0; block < blocks; ++block) {
      hidden = BatchNormalization()(Dense(kWidth, {.activation = "relu"})(hidden));
    }
    Model model(input, Dense(1)(hidden));
    model.compile({.optimizer = "adam", .loss = Loss("mse")});
    const std::int64_t rows = 32 + run;  // So that no run finds the program of another.
    model.fit(Array::zeros({rows, kWidth}), Array::zeros({rows, 1}), {.batch_size = rows, .verbose = 0});
    return model;
  });
}

// As a program meets it: once, on a heap that no earlier model has grown. No thread may have been started yet.
double seconds_in_new_process(int blocks) {
  double least = std::numeric_limits<double>::infinity();
  for (int run = 0; run < 5; ++run) {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0) throw Error("no pipe could be made");
    double seconds = 0;
    if (fork() == 0) {
      seconds = seconds_to_first_step(blocks, 1);
      _exit(write(ends[1], &seconds, sizeof(seconds)) == sizeof(seconds) ? 0 : 1);
    }
    close(ends[1]);
    if (read(ends[0], &seconds, sizeof(seconds)) != sizeof(seconds)) throw Error("a timed process failed");
    close(ends[0]);
    wait(nullptr);
    least = std::min(least, seconds);
  }
  return least;
}

// The sum is read after every `chain` additions.
double microseconds_to_add(int chain) {
  constexpr int kAdditions = 10'000, kRuns = 7;
  const Tensor one = Array({4}, {1, 1, 1, 1});
  const double seconds = least_seconds(kRuns, [&](int) {
    Tensor sum = one;
    Array read;
    for (int i = 1; i <= kAdditions; ++i) {
      sum = sum + one;
      if (i % chain == 0) read = sum.to_array();
    }
    if (read.values()[0] != kAdditions + 1) throw Error("the additions gave a wrong sum");
    return read;
  });
  return seconds / kAdditions * 1e6;
}

void print_row(const std::string& name, double figure, const std::string& unit, double most = 0) {
  const std::string target = most > 0 ? fmt::format("at most {}{}", most, unit) : "";
  fmt::println("| {} | {:.3g}{} | {} | {} |", name, figure, unit, target,
               most == 0        ? ""
               : figure <= most ? "yes"
                                : "**no**");
}

}  // namespace

int main() try {
  const double few = seconds_in_new_process(100), many = seconds_in_new_process(1000);
  const DeviceScope scope = device("/CPU:0");
  fmt::println("| case | Kerata | target | met |\n| --- | --: | --: | --- |");
  print_row("first step of 100 blocks", few, " s");
  print_row("first step of 1,000 blocks", many, " s");
  print_row("1,000 blocks against 100", many / few, "x", 12);
  const double few_again = seconds_to_first_step(100, 5), many_again = seconds_to_first_step(1000, 3);
  print_row("the same, repeated in one process", many_again / few_again, "x", 12);
  print_row("eager addition, in a chain of 10,000", microseconds_to_add(10'000), " µs", 3);
  print_row("eager addition, read at once", microseconds_to_add(1), " µs", 3);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
