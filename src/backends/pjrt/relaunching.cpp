#include "backends/pjrt/relaunching.h"
#include <algorithm>
#include "core/format.h"

namespace kerata::backends::pjrt {
namespace {

class Relaunching final : public Executable {
 public:
  Relaunching(std::unique_ptr<Executable> once, int state) : once_(std::move(once)), state_(state) {}

  Launch run(std::vector<Buffers> arguments, std::int64_t repeats) override {
    if (repeats < 1) reject("a run needs at least 1 repeat, but {} were asked for", repeats);
    // A failure poisons the state, and so shows in the last launch.
    for (; repeats > 1; --repeats) {
      std::vector<Buffers> given = arguments;
      for (Buffers& own : arguments) std::fill_n(own.begin(), std::min<std::size_t>(state_, own.size()), nullptr);
      Launch launch = once_->run(std::move(given), 1);
      for (std::size_t replica = 0; replica < arguments.size(); ++replica) {
        std::move(launch.results[replica].begin(), launch.results[replica].begin() + state_,
                  arguments[replica].begin());
      }
    }
    return once_->run(std::move(arguments), 1);
  }

  const Statistics& statistics() const override { return once_->statistics(); }

 private:
  std::unique_ptr<Executable> once_;
  int state_;
};

}  // namespace

std::unique_ptr<Executable> relaunching(std::unique_ptr<Executable> once, int state) {
  return std::make_unique<Relaunching>(std::move(once), state);
}

}  // namespace kerata::backends::pjrt
