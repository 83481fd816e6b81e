#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <ostream>
#include <string>
#include <vector>

#include "kerata/array.h"
#include "kerata/log.h"

namespace kerata {

// These let GoogleTest print the types.
void PrintTo(const Shape& shape, std::ostream* out);
void PrintTo(const Array& array, std::ostream* out);

namespace test {

// Uniform float32 values.
Array random_array(const Shape& shape, std::uint64_t seed, float low = -1, float high = 1);
// Int32 values from 0 up to `classes`.
Array random_labels(const Shape& shape, std::uint64_t seed, int classes);

// norm(actual - expected) / norm(expected), over all the arrays. Infinite if the shapes differ.
double relative_error(const Arrays& actual, const Arrays& expected);
// after - before, array by array.
Arrays change(const Arrays& before, const Arrays& after);

// Outputs and losses agree within the first; the changes that two runs made to the weights, within the second.
inline constexpr double kOutputTolerance = 1e-4;
inline constexpr double kChangeTolerance = 1e-3;

// Whether `work` throws an InputError whose message holds all of `parts`.
::testing::AssertionResult rejects(const std::function<void()>& work, const std::vector<std::string>& parts);

// A new folder that is removed with this object.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

// Collects what is logged while it lives, one line a message.
class CapturedLog {
 public:
  CapturedLog();
  CapturedLog(const CapturedLog&) = delete;
  CapturedLog& operator=(const CapturedLog&) = delete;
  ~CapturedLog();

  const std::string& text() const { return text_; }
  bool has(const std::string& part) const { return text_.find(part) != std::string::npos; }

 private:
  std::string text_;
  Logger previous_;
};

}  // namespace test
}  // namespace kerata
