kerata_module(check)
# It describes computations and does not run them, so optimizing it would only slow the build.
target_compile_options(kerata_check PRIVATE -O0)
# Its copies of the standard templates must not stand in for libkerata's optimized ones.
target_link_options(kerata_check PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(kerata_check PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
