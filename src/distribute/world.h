#pragma once

#include "backends/collectives.h"

namespace kerata::distribute {

// All the ranks of a job, as the MPI module offers them. It lasts until the process exits. A rank that exits with an
// error, and is not soon joined by the others, ends them.
class World : public backends::Collectives {
 public:
  // See mpi::all_ranks_fail().
  virtual bool all_ranks_fail() = 0;
};

// Starts MPI, unless the program has.
extern "C" World* kerata_open_world();

}  // namespace kerata::distribute
