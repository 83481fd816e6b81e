#pragma once

#include <string>
#include <string_view>

#include "backends/backend.h"
#include "kerata/precision.h"
#include "tensor/trace.h"

namespace kerata::tensor {

// A machine to compile for that need not be here, such as "tpu:v5e:2x4" or "gpu:h100".
class Target {
 public:
  // Throws an InputError if `name` is not one.
  explicit Target(std::string_view name, Sharding sharding = Sharding::None);

  int replicas() const { return replicas_; }
  std::string stablehlo(TracedFunction traced, Precision precision) const;
  // Throws an InputError if the compiler is not installed, or if the function does not fit.
  backends::Statistics compile(TracedFunction traced, Precision precision) const;

 private:
  backends::CompileOptions options_for(const TracedFunction& traced, Precision precision) const;

  std::string topology_;
  int replicas_;
  Sharding sharding_;
};

}  // namespace kerata::tensor
