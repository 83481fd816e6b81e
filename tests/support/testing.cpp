#include "support/testing.h"

#include <cmath>
#include <limits>
#include <random>

#include "core/format.h"
#include "core/random.h"

namespace kerata {

void PrintTo(const Shape& shape, std::ostream* out) { *out << to_string(shape); }

void PrintTo(const Array& array, std::ostream* out) {
  if (!array.defined()) {
    *out << "undefined";
    return;
  }
  *out << to_string(array.dtype()) << to_string(array.shape());
  for (std::int64_t i = 0; i < std::min<std::int64_t>(array.size(), 16); ++i) *out << ' ' << array.at(i);
}

namespace test {

::testing::AssertionResult rejects(const std::function<void()>& work, const std::vector<std::string>& parts) {
  try {
    work();
  } catch (const InputError& error) {
    for (const std::string& part : parts) {
      if (std::string_view(error.what()).find(part) == std::string_view::npos) {
        return ::testing::AssertionFailure() << '"' << part << "\" is not in: " << error.what();
      }
    }
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "nothing was thrown";
}

TemporaryFolder::TemporaryFolder()
    : path_(std::filesystem::temp_directory_path() / fmt::format("kerata-test-{:08x}", std::random_device{}())) {
  std::filesystem::create_directories(path_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

CapturedLog::CapturedLog()
    : previous_(set_logger([this](LogLevel, std::string_view message) { text_.append(message).push_back('\n'); })) {}

CapturedLog::~CapturedLog() { set_logger(std::move(previous_)); }

}  // namespace test
}  // namespace kerata
