file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(kerata_cli ${sources})
kerata_defaults(kerata_cli)
target_link_libraries(kerata_cli PRIVATE kerata kerata_jobs CLI11::CLI11 Crc32c::crc32c fmt::fmt)
# Nothing here is hot, and CLI11 is slow to compile: do that once, and lightly.
target_compile_options(kerata_cli PRIVATE -O0)
set_target_properties(kerata_cli PROPERTIES OUTPUT_NAME kerata UNITY_BUILD_BATCH_SIZE 0)
