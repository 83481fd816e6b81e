#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>
#include "distribute/roster.h"

namespace kerata::distribute {

// What the coordinator knows. Any thread may call it. A call that waits throws an Error once a host has failed.
class Meeting {
 public:
  explicit Meeting(const Roster& roster);

  enum class Verdict { GoOn, IsOver };
  // A host says that it lives. Throws what went wrong with another, if anything has.
  Verdict beat(int host, const std::string& name);
  // Waits for every host's bytes, and gives them joined, or nothing if they are not wanted.
  std::string exchange(int host, std::string own, bool is_wanted);
  void put(const std::string& key, std::string value);
  std::optional<std::string> get(const std::string& key, std::chrono::milliseconds patience);
  void leave(int host, int exit_code);
  // For host 0, which takes the coordinator with it: waits a little for the others to hear why.
  void await_farewells();

 private:
  using Clock = std::chrono::steady_clock;
  struct Seat {
    std::string name;
    std::optional<Clock::time_point> heard;
    bool has_left = false, knows_of_end = false;
    std::optional<std::string> brought;
    std::shared_ptr<const std::string> answer;
  };

  std::string name_of(std::size_t host) const;
  void look_for_silence();
  void fail(std::string why);
  void throw_if_failed(int host);

  double seconds_to_join_, seconds_of_silence_;
  Clock::time_point opened_ = Clock::now();
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Seat> seats_;
  std::map<std::string, std::string> store_;
  std::string failure_;
};

}  // namespace kerata::distribute
