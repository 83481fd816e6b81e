#pragma once

#include <functional>

#include "graph/node.h"

namespace kerata::graph {

// Rebuilds `roots` from the leaves up. `rule` gets each node, already on its rewritten operands, and returns it or a
// replacement of the same type. Scans' bodies are left as they are.
Values rewrite(const Values& roots, const std::function<Value(const Value&)>& rule);

// `roots`, with each of `from` replaced by its counterpart in `to`.
Values substitute(const Values& roots, const Values& from, const Values& to);

// Folds constants and identities, merges common subexpressions, and drops dead code, in scans too.
// It keeps the parameters.
Graph simplify(const Graph& graph);

// A scan whose body may use any outer value. `next` (the new carries, then the outputs) is computed from the
// parameters `carries` and `slices`. Whatever depends on neither is computed once, outside the loop.
Values close_scan(const Values& initial, const Values& inputs, const Values& carries, const Values& slices,
                  const Values& next, std::int64_t length, bool reverse);

// Equal graphs have equal fingerprints, and different ones almost surely do not.
std::uint64_t fingerprint(const Graph& graph);
std::uint64_t fingerprint_without_operands(const Node& node);

}  // namespace kerata::graph
