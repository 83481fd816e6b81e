file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(kerata_test_support STATIC ${sources})
kerata_defaults(kerata_test_support)
if(NOT KERATA_SANITIZE)
  target_compile_options(kerata_test_support PRIVATE -O1)
endif()
target_include_directories(kerata_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(kerata_test_support PUBLIC kerata_internal fmt::fmt GTest::gtest)
# The cases are found beside the library for tests. As a target, their module would put the public one on the run path.
target_link_libraries(kerata_test_support PUBLIC -L$<TARGET_FILE_DIR:kerata_internal> -lkerata_check)
add_dependencies(kerata_test_support kerata_check)

kerata_script_test(hosts hosts_test.py)
