add_library(kerata SHARED)
add_library(kerata::kerata ALIAS kerata)
target_compile_features(kerata PUBLIC cxx_std_20)
target_include_directories(kerata PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

kerata_add_subfolders()
