// Times Table::read on made-up tables of 10 MB and 100 MB. Each is read in a process of its own, for its peak memory.
#include <fmt/format.h>
#include <fmt/os.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <memory>
#include <stdexcept>

#include "core/random.h"
#include "core/stopwatch.h"
#include "kerata/table.h"

namespace {

using kerata::RandomStream;

std::string measurements(RandomStream& random, std::int64_t /*row*/) {
  std::string line;
  for (int i = 0; i < 11; ++i) line += fmt::format("{:.{}f},", random.uniform() * 10, 1 + i % 3);
  return line + std::to_string(random.below(10));
}

std::string decimal_commas(RandomStream& random, std::int64_t row) {
  std::string line = measurements(random, row);
  std::ranges::replace(line, ',', ';');
  std::ranges::replace(line, '.', ',');
  return line;
}

std::string pixels(RandomStream& random, std::int64_t /*row*/) {
  std::string line = std::to_string(random.below(10));
  for (int i = 0; i < 784; ++i) line += fmt::format(",{}", i % 28 < 10 || i % 28 > 15 ? 0 : random.below(256));
  return line;
}

std::string customers(RandomStream& random, std::int64_t row) {
  constexpr std::array kCities{"Lyon", "\"Paris, TX\"", "Zürich", "NA"};
  return fmt::format("C{:09},{},2024-{:02}-{:02},{},{:.2f},{:.4f},{}", row, kCities[random.below(4)],
                     1 + random.below(12), 1 + random.below(28), 18 + random.below(70), random.uniform() * 1e5,
                     random.uniform(), random.below(2) == 0 ? "no" : "yes");
}

struct Kind {
  const char* name;
  std::string (*line)(RandomStream&, std::int64_t);
};

void write_table(const std::filesystem::path& path, const Kind& kind, std::size_t bytes) {
  RandomStream random(0);
  auto file = fmt::output_file(path.string());
  for (std::size_t written = 0, row = 0; written < bytes; ++row) {
    const std::string line = kind.line(random, static_cast<std::int64_t>(row));
    file.print("{}\n", line);
    written += line.size() + 1;
  }
}

// The best of three readings.
void time_reading(const std::filesystem::path& path, const Kind& kind, double megabytes) {
  double seconds = 1e9;
  std::int64_t rows = 0;
  rusage usage{};
  for (int run = 0; run < 3; ++run) {
    const kerata::Stopwatch watch;
    rows = kerata::Table::read(path).rows();
    seconds = std::min(seconds, watch.seconds());
    if (run == 0) getrusage(RUSAGE_SELF, &usage);
  }
  fmt::print("| {} | {} | {} | {:.3f} | {:.0f} | {} |\n", kind.name, megabytes, rows, seconds, megabytes / seconds,
             usage.ru_maxrss * 1024 / 1'000'000);
}

}  // namespace

int main() try {
  constexpr std::array<Kind, 4> kKinds{{{"12 columns of numbers", measurements},
                                        {"the same, with decimal commas", decimal_commas},
                                        {"785 columns of pixels", pixels},
                                        {"identifiers, text, dates and numbers", customers}}};
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> scratch(std::tmpfile(), std::fclose);
  if (!scratch) throw std::runtime_error("cannot make a temporary file");
  const std::filesystem::path file = fmt::format("/proc/self/fd/{}", fileno(scratch.get()));
  fmt::print("| table | MB | rows | seconds | MB/s | peak MB |\n| --- | --- | --- | --- | --- | --- |\n");
  for (const Kind& kind : kKinds) {
    for (const int megabytes : {10, 100}) {
      write_table(file, kind, megabytes * std::size_t{1'000'000});
      std::fflush(stdout);
      if (fork() == 0) {
        time_reading(file, kind, megabytes);
        std::fflush(stdout);
        std::_Exit(0);
      }
      if (int status = 0; wait(&status) < 0 || status != 0) return 1;
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
