# Settings that every target of the project shares.
function(kerata_defaults target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers -Werror=switch
                                           $<$<BOOL:${KERATA_WERROR}>:-Werror> ${sanitizer_flags})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  # Files are small, so parsing headers would be most of the build; batches parse them once.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 32)
endfunction()

# Installs a program or a library. It finds Kerata's libraries by a relative path, in the build folder as in a prefix.
function(kerata_installed target)
  if(NOT KERATA_INSTALL)
    return()
  endif()
  file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH $ORIGIN/../lib $ORIGIN/${libraries} $ORIGIN)
  set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
  if(target MATCHES "^kerata(_jobs)?$")  # Programs link only these.
    install(TARGETS ${target} EXPORT kerata INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  else()
    install(TARGETS ${target})
  endif()
endfunction()

# kerata_room(NAME [FLAT] [LIBRARIES ...]): compiles this folder's sources into libkerata, as kerata_NAME.
# FLAT leaves out the subfolders, which are then rooms of their own.
function(kerata_room name)
  cmake_parse_arguments(room "FLAT" "" "LIBRARIES" ${ARGN})
  if(room_FLAT)
    file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  else()
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  endif()
  add_library(kerata_${name} OBJECT ${sources})
  kerata_defaults(kerata_${name})
  target_link_libraries(kerata_${name} PRIVATE fmt::fmt Threads::Threads ${room_LIBRARIES})
  target_link_libraries(kerata_rooms INTERFACE kerata_${name})
  target_sources(kerata_rooms INTERFACE $<TARGET_OBJECTS:kerata_${name}>)
endfunction()

# kerata_module(NAME [LIBRARIES ...]): compiles this folder's sources into libkerata_NAME.so, which libkerata loads when
# it is first needed (core/module.h).
function(kerata_module name)
  cmake_parse_arguments(module "" "" "LIBRARIES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(kerata_${name} SHARED ${sources})
  kerata_defaults(kerata_${name})
  target_link_libraries(kerata_${name} PRIVATE kerata fmt::fmt Threads::Threads ${module_LIBRARIES})
  # An internal function that src/exports.map.in lacks should fail the build, and not the user's run.
  target_link_options(kerata_${name} PRIVATE LINKER:--no-undefined)
  add_dependencies(kerata_modules kerata_${name})
  kerata_installed(kerata_${name})
  if(KERATA_BUILD_TESTS)
    # Not before the module exists: CMake would take a dangling link for a rival library, and misorder the run path.
    set(link ${internal_folder}/libkerata_${name}.so)
    add_custom_command(TARGET kerata_${name} POST_BUILD BYPRODUCTS ${link}
                       COMMAND ${CMAKE_COMMAND} -E create_symlink ../lib/libkerata_${name}.so ${link})
  endif()
endfunction()

# kerata_test(NAME [LIBRARIES ...]): builds this folder's sources as the GoogleTest program NAME_test.
function(kerata_test name)
  cmake_parse_arguments(test "" "" "LIBRARIES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_test ${sources})
  kerata_defaults(${name}_test)
  target_compile_options(${name}_test PRIVATE -O0)  # Optimizing a test takes longer than running it.
  target_link_libraries(${name}_test PRIVATE kerata_test_support GTest::gtest_main ${test_LIBRARIES})
  add_test(NAME ${name} COMMAND ${name}_test --gtest_filter=-Slow*:*/Slow*${unsanitizable_cases})
  add_test(NAME ${name}_slow COMMAND ${name}_test --gtest_filter=Slow*:*/Slow* CONFIGURATIONS Full)
  if(KERATA_SANITIZE AND name MATCHES "${sanitized_tests}")
    set_tests_properties(${name} PROPERTIES LABELS sanitized ENVIRONMENT "${sanitizer_environment}")
    add_dependencies(sanitized_tests ${name}_test)
  endif()
endfunction()

# kerata_script_test(NAME SCRIPT [SLOW]): runs a Python test with KERATA_TEST_PYTHON, which is read when the test runs,
# and with the build folder in KERATA_TEST_BUILD. The test is skipped without that Python, or if it exits with 77.
# FRAMEWORKS takes KERATA_TEST_FRAMEWORKS instead, the Python that has TensorFlow and PyTorch. Other words go to the script.
function(kerata_script_test name script)
  cmake_parse_arguments(test "SLOW;FRAMEWORKS" "" "" ${ARGN})
  if(test_SLOW)
    set(only_full CONFIGURATIONS Full)
  endif()
  set(python $KERATA_TEST_PYTHON)
  if(test_FRAMEWORKS)
    set(python $KERATA_TEST_FRAMEWORKS)
  endif()
  add_test(NAME ${name} ${only_full}
           COMMAND sh -c "test -n \"${python}\" || exit 77 && exec \"${python}\" \"$@\"" --
                   ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${test_UNPARSED_ARGUMENTS})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
                       "KERATA_TEST_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/support")
endfunction()

# kerata_add_subfolders([EXCEPT ...]): adds each subfolder that has a CMakeLists.txt.
function(kerata_add_subfolders)
  cmake_parse_arguments(folders "" "" "EXCEPT" ${ARGN})
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    cmake_path(GET folder FILENAME name)
    if(NOT name IN_LIST folders_EXCEPT)
      add_subdirectory(${folder})
    endif()
  endforeach()
endfunction()
