#include "distribute/open_mpi/calls.h"

#include <array>

#include "core/format.h"

namespace kerata::distribute {

void check_mpi(int code) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  throw Error(fmt::format("MPI failed, perhaps because another rank has died: {}", text.data()));
}

bool is_done(MPI_Request& request) {
  int done = 0;
  check_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
  return done != 0;
}

MPI_Comm new_communicator() {
  MPI_Comm communicator = MPI_COMM_NULL;
  check_mpi(MPI_Comm_dup(MPI_COMM_WORLD, &communicator));
  check_mpi(MPI_Comm_set_errhandler(communicator, MPI_ERRORS_RETURN));
  return communicator;
}

bool mpi_has_ended() {
  int ended = 0;
  MPI_Finalized(&ended);
  return ended != 0;
}

}  // namespace kerata::distribute
