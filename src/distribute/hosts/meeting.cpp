#include "distribute/hosts/meeting.h"
#include <algorithm>
#include "core/format.h"

namespace kerata::distribute {

Meeting::Meeting(const Roster& roster)
    : seconds_to_join_(roster.seconds_to_join), seconds_of_silence_(roster.seconds_of_silence), seats_(roster.hosts) {}

std::string Meeting::name_of(std::size_t host) const {
  return seats_[host].name.empty() ? fmt::format("host {}", host)
                                   : fmt::format("host {} ({})", host, seats_[host].name);
}

void Meeting::fail(std::string why) {
  if (failure_.empty()) failure_ = std::move(why);
  changed_.notify_all();
}

void Meeting::throw_if_failed(int host) {
  if (failure_.empty()) return;
  seats_.at(host).knows_of_end = true;
  changed_.notify_all();
  throw Error(failure_);
}

void Meeting::look_for_silence() {
  const auto seconds_since = [](Clock::time_point then) {
    return std::chrono::duration<double>(Clock::now() - then).count();
  };
  std::vector<std::string> missing;
  for (std::size_t host = 0; host < seats_.size(); ++host) {
    Seat& seat = seats_[host];
    if (!seat.heard) {
      missing.push_back(name_of(host));
    } else if (!seat.has_left && seconds_since(*seat.heard) > seconds_of_silence_) {
      seat.knows_of_end = true;
      fail(fmt::format("{} has not answered for {:g} s", name_of(host), seconds_of_silence_));
    }
  }
  if (!missing.empty() && seconds_since(opened_) > seconds_to_join_) {
    fail(fmt::format("{} of {} did not join within {:g} s", join(missing), seats_.size(), seconds_to_join_));
  }
}

Meeting::Verdict Meeting::beat(int host, const std::string& name) {
  const std::scoped_lock lock(mutex_);
  Seat& seat = seats_.at(host);
  if (!seat.name.empty() && seat.name != name)
    fail(fmt::format("both {} and {} say that they are host {}", seat.name, name, host));
  seat.name = name;
  seat.heard = Clock::now();
  look_for_silence();
  throw_if_failed(host);
  if (!seats_[0].has_left) return Verdict::GoOn;
  seat.knows_of_end = true;
  changed_.notify_all();
  return Verdict::IsOver;
}

std::string Meeting::exchange(int host, std::string own, bool is_wanted) {
  std::unique_lock lock(mutex_);
  Seat& seat = seats_.at(host);
  seat.brought = std::move(own);
  if (std::ranges::all_of(seats_, [](const Seat& each) { return each.brought.has_value(); })) {
    const auto all = std::make_shared<std::string>();
    for (Seat& each : seats_) {
      *all += std::exchange(each.brought, std::nullopt).value_or("");
      each.answer = all;
    }
    changed_.notify_all();
  }
  while (!seat.answer) {
    if (const auto gone = std::ranges::find(seats_, true, &Seat::has_left); gone != seats_.end()) {
      fail(fmt::format("{} has ended, while the others still need it", name_of(gone - seats_.begin())));
    }
    throw_if_failed(host);
    changed_.wait(lock);
  }
  const std::shared_ptr<const std::string> answer = std::exchange(seat.answer, nullptr);
  lock.unlock();
  return is_wanted ? *answer : std::string();
}

void Meeting::put(const std::string& key, std::string value) {
  const std::scoped_lock lock(mutex_);
  store_[key] = std::move(value);
  changed_.notify_all();
}

std::optional<std::string> Meeting::get(const std::string& key, std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, patience, [&] { return store_.contains(key) || !failure_.empty(); });
  if (const auto found = store_.find(key); found != store_.end()) return found->second;
  if (!failure_.empty()) throw Error(failure_);
  return std::nullopt;
}

void Meeting::leave(int host, int exit_code) {
  const std::scoped_lock lock(mutex_);
  seats_.at(host).has_left = seats_[host].knows_of_end = true;
  if (exit_code != 0) fail(fmt::format("{} has ended with exit code {}", name_of(host), exit_code));
  changed_.notify_all();
}

void Meeting::await_farewells() {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, std::chrono::seconds(3), [&] {
    return std::ranges::all_of(seats_, [](const Seat& seat) { return seat.knows_of_end || !seat.heard; });
  });
}

}  // namespace kerata::distribute
