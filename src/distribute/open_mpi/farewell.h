#pragma once

#include <mpi.h>

#include <cstdint>
#include <optional>

#include "distribute/open_mpi/calls.h"

namespace kerata::distribute {

// How ranks end without leaving another to wait for ever. A rank that ends well tells the next one how many operations
// it took part in, so that one knows when it waits in vain. One that fails gives the others a moment to do the same.
class Farewell {
 public:
  Farewell(int rank, int size) : rank_(rank), size_(size) {}

  // Throws if the rank before this one has ended without starting that many operations.
  void expect_company(std::int64_t operations);

  // Gives how many ranks failed, or nothing if this one did and some others carry on. Only the first call counts.
  std::optional<int> say(bool failed, std::int64_t operations);

 private:
  void listen();
  int next() const { return (rank_ + 1) % size_; }
  int previous() const { return (rank_ + size_ - 1) % size_; }

  int rank_, size_;
  MPI_Comm communicator_ = new_communicator();
  std::optional<std::int64_t> operations_of_previous_;
  bool said_ = false, answered_ = false;
  // MPI may still use these two after say() has given up.
  std::int64_t operations_told_ = 0;
  int failures_ = 0;
};

}  // namespace kerata::distribute
