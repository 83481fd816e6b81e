# find_package(kerata) gives kerata::kerata and, where it was built, kerata::jobs. No other package is needed.
if(TARGET kerata::kerata)
  return()
endif()
include("${CMAKE_CURRENT_LIST_DIR}/kerata-targets.cmake")

# The archive brings the C++ run-time libraries that Kerata was built against, which may be newer than the compiler's.
# A process has one copy of each, so the program itself must link and load these. They run older code as well.
get_filename_component(_kerata_folder "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)
foreach(_kerata_runtime libstdc++.so.6 libgcc_s.so.1)
  if(EXISTS "${_kerata_folder}/${_kerata_runtime}")
    set_property(TARGET kerata::kerata APPEND PROPERTY INTERFACE_LINK_LIBRARIES "${_kerata_folder}/${_kerata_runtime}")
  endif()
endforeach()
unset(_kerata_folder)
