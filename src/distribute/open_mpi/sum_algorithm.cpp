#include "distribute/open_mpi/sum_algorithm.h"

#include <array>
#include <cstring>
#include <string_view>

#include "distribute/open_mpi/calls.h"

namespace kerata::distribute {
namespace {

constexpr const char* kAlgorithmVariable = "coll_libnbc_iallreduce_algorithm";
constexpr int kNoAlgorithmChosen = 0, kRabenseifner = 3;

// For a sum of fewer elements than ranks the method falls back on a ring, which adds wrongly in place before 4.1.2.
bool has_sound_rabenseifner() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  check_mpi(MPI_Get_library_version(text.data(), &length));
  return std::string_view(text.data()).starts_with("Open MPI v") && strverscmp(text.data(), "Open MPI v4.1.2") >= 0;
}

}  // namespace

// For a sum in place, Open MPI's default sends everything through one rank, and this method spreads it evenly.
// MPI has read the environment by now, so the choice goes through its interface for tools.
void choose_sum_algorithm(int threading) {
  if (!has_sound_rabenseifner()) return;
  int provided = 0, index = 0;
  check_mpi(MPI_T_init_thread(threading, &provided));  // Open MPI takes this for the level of all of MPI.
  if (MPI_T_cvar_get_index(kAlgorithmVariable, &index) == MPI_SUCCESS) {
    MPI_T_cvar_handle variable = MPI_T_CVAR_HANDLE_NULL;
    int count = 0, algorithm = kNoAlgorithmChosen;
    check_mpi(MPI_T_cvar_handle_alloc(index, nullptr, &variable, &count));
    check_mpi(MPI_T_cvar_read(variable, &algorithm));
    if (algorithm == kNoAlgorithmChosen) check_mpi(MPI_T_cvar_write(variable, &kRabenseifner));
    check_mpi(MPI_T_cvar_handle_free(&variable));
  }
  check_mpi(MPI_T_finalize());
}

}  // namespace kerata::distribute
