#include "distribute/open_mpi/sum_queue.h"

#include <algorithm>

#include "core/format.h"

namespace kerata::distribute {
namespace {

constexpr std::size_t kPieceBytes = 1 << 20;
constexpr std::size_t kMostPiecesInFlight = 8;

MPI_Datatype mpi_type(DType dtype) {
  switch (dtype) {
    case DType::Float32: return MPI_FLOAT;
    case DType::Int32: return MPI_INT32_T;
    case DType::UInt32: return MPI_UINT32_T;
    default: reject("{} cannot be summed over the ranks", dtype);
  }
}

}  // namespace

std::int64_t SumQueue::add(std::span<std::byte> elements, DType dtype) {
  for (std::size_t first = 0; first < elements.size(); first += kPieceBytes) {
    pieces_.push_back({elements.subspan(first, std::min(kPieceBytes, elements.size() - first)), dtype});
  }
  return finished_ + std::ssize(pieces_);
}

void SumQueue::advance() {
  for (; in_flight_ < std::min(pieces_.size(), kMostPiecesInFlight); ++in_flight_) {
    Piece& piece = pieces_[in_flight_];
    check_mpi(MPI_Iallreduce(MPI_IN_PLACE, piece.elements.data(),
                             static_cast<int>(piece.elements.size() / size_of(piece.dtype)), mpi_type(piece.dtype),
                             MPI_SUM, communicator_, &piece.request));
  }
  for (; in_flight_ > 0 && is_done(pieces_.front().request); --in_flight_, ++finished_) pieces_.pop_front();
}

}  // namespace kerata::distribute
