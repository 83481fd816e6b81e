#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>

#include "distribute/open_mpi/calls.h"
#include "kerata/dtype.h"

namespace kerata::distribute {

// Sums over the ranks, which finish in the order they were added. Each is sent in pieces that fit the cache, a few at a
// time, so that one piece is added up while the next is on the wire. Nothing moves but in advance().
class SumQueue {
 public:
  // Gives the number for has_finished().
  std::int64_t add(std::span<std::byte> elements, DType dtype);
  void advance();

  bool has_finished(std::int64_t number) const { return finished_ >= number; }
  bool is_empty() const { return pieces_.empty(); }

 private:
  struct Piece {
    std::span<std::byte> elements;
    DType dtype;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  MPI_Comm communicator_ = new_communicator();
  std::deque<Piece> pieces_;
  std::size_t in_flight_ = 0;  // The first so many.
  std::int64_t finished_ = 0;
};

}  // namespace kerata::distribute
