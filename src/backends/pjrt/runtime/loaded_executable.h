#pragma once

#include "backends/pjrt/runtime/client.h"

namespace kerata::backends::pjrt {

// Throws an InputError unless a program with so many parameters and these options can be asked for this run.
void expect_runnable(const std::vector<Buffers>& arguments, std::int64_t repeats, std::size_t parameters,
                     const CompileOptions& options);

class LoadedExecutable final : public Executable {
 public:
  LoadedExecutable(const Client& client, Owned<PJRT_LoadedExecutable> handle, const graph::Graph& graph,
                   CompileOptions options, const Statistics& statistics);

  Launch run(std::vector<Buffers> arguments, std::int64_t repeats) override;
  const Statistics& statistics() const override { return statistics_; }

 private:
  void append_repeats(std::vector<Buffers>& arguments, std::int64_t repeats);
  std::vector<std::int64_t> shared_state(const std::vector<Buffers>& arguments) const;
  std::future<void> when_all_ready(const std::vector<PJRT_Event*>& events) const;

  const Client& client_;
  Owned<PJRT_LoadedExecutable> handle_;
  CompileOptions options_;
  Statistics statistics_;
  std::size_t parameters_;
  std::vector<graph::Type> result_types_;
  std::int64_t repeats_ = 0;  // What `repeat_buffers_` hold, on each replica.
  Buffers repeat_buffers_;
};

}  // namespace kerata::backends::pjrt
