#pragma once

namespace kerata::distribute {

// Makes Open MPI's MPI_Iallreduce use Rabenseifner's method, unless the user has chosen one. MPI has been started,
// by whomever, with that level of `threading`.
void choose_sum_algorithm(int threading);

}  // namespace kerata::distribute
