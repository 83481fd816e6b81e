# NAME.cpp becomes bin/example_NAME.
add_custom_target(examples)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  kerata_defaults(example_${name})
  target_compile_options(example_${name} PRIVATE -O0)  # The library does the work.
  target_link_libraries(example_${name} PRIVATE kerata::kerata)
  add_dependencies(examples example_${name})
endforeach()
