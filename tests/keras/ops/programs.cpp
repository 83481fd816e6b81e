#include "programs.h"

namespace kerata::test {

Tensors run_program(const std::string& /*name*/, const Tensors& /*arguments*/) { return {}; }

}  // namespace kerata::test
