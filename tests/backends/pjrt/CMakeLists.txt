kerata_test(pjrt)

# A plugin that has nothing but a version, 0.40.
file(CONFIGURE OUTPUT old_plugin.cpp CONTENT [[
const struct { unsigned long headers[4]; int major, minor; } api{{}, 0, 40};
extern "C" const void* GetPjrtApi() { return &api; }
]])
add_library(old_plugin MODULE ${CMAKE_CURRENT_BINARY_DIR}/old_plugin.cpp)
set_target_properties(old_plugin PROPERTIES EXPORT_COMPILE_COMMANDS OFF LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(pjrt_test old_plugin)
target_compile_definitions(pjrt_test PRIVATE KERATA_OLD_PLUGIN="$<TARGET_FILE:old_plugin>")
kerata_script_test(gpu_compiler gpu_test.py SLOW)
