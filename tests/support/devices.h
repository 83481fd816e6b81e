#pragma once

#include <string>
#include <vector>

// Linking this also gives the test program a cache folder of its own, unless KERATA_CACHE is set.
namespace kerata::test {

// "cpu", "xla-cpu", and the device that KERATA_TEST_DEVICE names.
std::vector<std::string> device_names();

// libtpu looks for a cloud metadata server, so a test that loads it starts with `if (!inside_libtpu_sandbox())
// return;`. Outside, this runs the test again in a process with no network and with the libtpu in KERATA_TEST_LIBTPU,
// and takes over its verdict. Without that variable the test is skipped.
bool inside_libtpu_sandbox();

}  // namespace kerata::test
