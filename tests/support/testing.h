#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <ostream>
#include <string>
#include <vector>

#include "check/arrays.h"
#include "kerata/array.h"
#include "kerata/log.h"

namespace kerata {

// These let GoogleTest print the types.
void PrintTo(const Shape& shape, std::ostream* out);
void PrintTo(const Array& array, std::ostream* out);

namespace test {

// Tests use the cases and the comparisons of `kerata check`.
using namespace check;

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
