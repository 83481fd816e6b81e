#pragma once

#include <functional>

#include "graph/node.h"

namespace kerata::graph {

// Returns a node, which is on its rewritten operands already, or a replacement of the same type.
using Rule = std::function<Value(const Value&)>;

// Rebuilds `roots` from the leaves up. Bodies are left as they are.
Values rewrite(const Values& roots, const Rule& rule);

// `roots`, with each of `from` replaced by its counterpart in `to`. Nodes older than `since` are not entered.
Values substitute(const Values& roots, const Values& from, const Values& to, Serial since = 0);

// The results of `function` on `arguments`, as a part of their graph.
Values inline_call(const Graph& function, const Values& arguments);

// Whether a Composite or a Call node is to stay as it is.
using KeepsCall = std::function<bool(const Node&)>;

// `roots`, with each composite or call that is not kept replaced by its body. Other bodies are left as they are.
Values inline_calls(const Values& roots, const KeepsCall& keeps);

// Folds constants and identities, merges common subexpressions, and drops dead code, in bodies too. It keeps the
// parameters. The result is not to be differentiated: it has lost its stop_gradients and its composites' gradients.
Graph simplify(const Graph& graph);
// The same, and it inlines the composites that a backend has no kernel for.
Graph simplify(const Graph& graph, const KeepsCall& keeps);

// Whether `is_wanted` holds for a node that the results depend on, in a body or not.
bool contains(const Graph& graph, const std::function<bool(const Node&)>& is_wanted);
// Whether it is a collective, or has one within.
bool communicates(const Node& node);
bool communicates(const Graph& graph);
// Throws an InputError if a collective was made for another number of replicas.
void expect_replicas(const Graph& graph, int replicas);
// Whether it is a While, or has one within. Such a run can be interrupted.
bool may_never_end(const Node& node);
bool may_never_end(const Graph& graph);

}  // namespace kerata::graph
