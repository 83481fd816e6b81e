#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include "core/format.h"

namespace kerata::jobs {

// An open file, which the programs that are started do not inherit.
class Descriptor {
 public:
  // Takes what a system call has returned. Throws if that failed.
  Descriptor(int number, const std::filesystem::path& name) : number_(number) {
    if (number < 0)
      throw Error(fmt::format("cannot open {}: {}", name.string(), std::generic_category().message(errno)));
  }
  Descriptor(const std::filesystem::path& path, int flags)
      : Descriptor(open(path.c_str(), flags | O_CLOEXEC, 0600), path) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int number() const { return number_; }

 private:
  int number_;
};

}  // namespace kerata::jobs
