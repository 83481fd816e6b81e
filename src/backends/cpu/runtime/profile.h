#pragma once

#include <memory>
#include <vector>

#include "backends/cpu/runtime/step.h"

namespace kerata::backends::cpu {

// Times each step of a program, and logs a table of them when it is destroyed.
class Profile {
 public:
  // Null unless the environment has KERATA_CPU_PROFILE=1.
  static std::unique_ptr<Profile> if_requested(const std::vector<Step>& steps);

  explicit Profile(const std::vector<Step>& steps);
  Profile(const Profile&) = delete;
  Profile& operator=(const Profile&) = delete;
  ~Profile();

  void run(const std::vector<Step>& steps, const Frame& frame);

 private:
  struct Line {
    std::string name;
    double flops = 0, bytes = 0, seconds = 0, least_seconds = 0;
  };

  std::string table() const;

  std::vector<Line> lines_;
  std::int64_t runs_ = 0;
};

}  // namespace kerata::backends::cpu
