#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "backends/backend.h"
#include "support/devices.h"
#include "support/testing.h"

namespace kerata::test {

// One of device_names(). It is made at the first call, and kept.
backends::Backend& backend_named(const std::string& name);
// `name` as GoogleTest wants it.
std::string test_name(std::string name);

backends::Buffers upload_all(backends::Backend& backend, const Arrays& arrays, int device = 0);
Arrays download_all(backends::Backend& backend, const backends::Buffers& buffers);
// Simplifies and compiles `graph`, and runs it on device 0.
Arrays run_on(backends::Backend& backend, const graph::Graph& graph, const Arrays& arguments,
              const backends::CompileOptions& options = {}, std::int64_t repeats = 1);

// Whether types, integers, NaNs and infinities are equal, and the other floats close: for their own size if
// `relative`, and otherwise also for the size of the array's typical element.
::testing::AssertionResult elements_match(const Arrays& actual, const Arrays& expected, bool relative = false);

}  // namespace kerata::test
