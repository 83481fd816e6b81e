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

Array random_array(const Shape& shape, std::uint64_t seed, float low, float high) {
  RandomStream random(seed);
  Array array = Array::uninitialized(shape);
  for (float& value : array.mutable_values()) value = low + (high - low) * random.uniform();
  return array;
}

Array random_labels(const Shape& shape, std::uint64_t seed, int classes) {
  RandomStream random(seed);
  Array array = Array::uninitialized(shape, DType::Int32);
  for (std::int32_t& value : array.mutable_values<std::int32_t>()) value = static_cast<int>(random.below(classes));
  return array;
}

double relative_error(const Arrays& actual, const Arrays& expected) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (actual.size() != expected.size()) return kInfinity;
  double difference = 0;
  double norm = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (actual[i].shape() != expected[i].shape()) return kInfinity;
    const std::vector<float> found = actual[i].to_vector();
    const std::vector<float> wanted = expected[i].to_vector();
    for (std::size_t j = 0; j < found.size(); ++j) {
      difference += std::pow(double{found[j]} - wanted[j], 2);
      norm += std::pow(double{wanted[j]}, 2);
    }
  }
  return difference == 0 ? 0 : std::sqrt(difference / norm);
}

Arrays change(const Arrays& before, const Arrays& after) {
  Arrays changes;
  for (std::size_t i = 0; i < after.size(); ++i) {
    std::vector<float> values = after[i].to_vector();
    const std::vector<float> old_values = before.at(i).to_vector();
    for (std::size_t j = 0; j < values.size(); ++j) values[j] -= old_values.at(j);
    changes.emplace_back(after[i].shape(), values);
  }
  return changes;
}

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
