add_library(kerata SHARED)
add_library(kerata::kerata ALIAS kerata)
target_compile_features(kerata PUBLIC cxx_std_20)
target_include_directories(kerata PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

kerata_add_subfolders()

# These describe a computation and do not run it, so optimizing them further would only slow the build.
foreach(target kerata_graph kerata_pjrt kerata_nn kerata_formats)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
