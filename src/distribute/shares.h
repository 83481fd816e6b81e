#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace kerata::distribute {

// How a batch is split: replica r takes the rows from r * share_size() on, so a row's place in the global batch does
// not depend on the number of replicas.
constexpr std::int64_t share_size(std::int64_t batch_size, int replicas) {
  return (batch_size + replicas - 1) / replicas;
}

// An entry of a share is a row's number or, for padding, stands for the row that it copies.
constexpr std::int32_t padding_for(std::int32_t row) { return -1 - row; }

// Appends one replica's `size` entries for a batch made of `rows`. Past the batch's end they copy its first row.
inline void append_share(std::vector<std::int32_t>& entries, std::span<const std::int32_t> rows, int replica,
                         std::int64_t size) {
  for (std::int64_t place = replica * size; place < (replica + 1) * size; ++place) {
    entries.push_back(place < std::ssize(rows) ? rows[place] : padding_for(rows.front()));
  }
}

}  // namespace kerata::distribute
