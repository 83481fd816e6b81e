if(TARGET SQLite3::SQLite3)  # SQLiteCpp asks for it by an older name, of which CMake warns.
  set_target_properties(SQLiteCpp PROPERTIES INTERFACE_LINK_LIBRARIES SQLite3::SQLite3)
endif()
kerata_module(jobs LIBRARIES SQLiteCpp)
# The panel speaks plain HTTP on loopback, so it takes the header without the TLS and compression that come with it.
target_include_directories(kerata_jobs SYSTEM PRIVATE $<TARGET_PROPERTY:httplib::httplib,INTERFACE_INCLUDE_DIRECTORIES>)

# Everything here waits for other programs, so optimizing it would only slow the build.
target_compile_options(kerata_jobs PRIVATE -O0)
# Its copies of the standard templates must not stand in for libkerata's optimized ones.
target_link_options(kerata_jobs PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(kerata_jobs PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(panel/panel.cpp embedded.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

file(GLOB embedded CONFIGURE_DEPENDS *.sh panel/*.html panel/*.css panel/*.js)
set_source_files_properties(embedded.cpp PROPERTIES OBJECT_DEPENDS "${embedded}"
                            COMPILE_DEFINITIONS KERATA_JOBS_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}")
