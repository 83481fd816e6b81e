# NAME.cpp becomes bin/bench_NAME.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(bench_${name} ${source})
  kerata_defaults(bench_${name})
  target_link_libraries(bench_${name} PRIVATE kerata fmt::fmt)
endforeach()
