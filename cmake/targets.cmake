# Settings that every target of the project shares.
function(kerata_defaults target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers
                                           $<$<BOOL:${KERATA_WERROR}>:-Werror>)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  # Files are small, so parsing headers would be most of the build; batches parse them once.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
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
  target_link_libraries(kerata PRIVATE $<BUILD_INTERFACE:kerata_${name}>)
endfunction()

# kerata_test(NAME [LIBRARIES ...]): builds this folder's sources as the GoogleTest program NAME_test.
function(kerata_test name)
  cmake_parse_arguments(test "" "" "LIBRARIES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_test ${sources})
  kerata_defaults(${name}_test)
  target_compile_options(${name}_test PRIVATE -O0)  # Optimizing a test takes longer than running it.
  target_link_libraries(${name}_test PRIVATE kerata_test_support GTest::gtest_main ${test_LIBRARIES})
  add_test(NAME ${name} COMMAND ${name}_test --gtest_filter=-Slow*:*/Slow*)
  add_test(NAME ${name}_slow COMMAND ${name}_test --gtest_filter=Slow*:*/Slow* CONFIGURATIONS Full)
endfunction()

# Adds each subfolder that has a CMakeLists.txt.
function(kerata_add_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()
