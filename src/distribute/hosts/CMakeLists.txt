kerata_module(hosts)
# Plain HTTP, so the header alone, without the TLS and compression that come with it.
target_include_directories(kerata_hosts SYSTEM PRIVATE $<TARGET_PROPERTY:httplib::httplib,INTERFACE_INCLUDE_DIRECTORIES>)
# It waits for the network, so optimizing it would only slow the build.
target_compile_options(kerata_hosts PRIVATE -O0)
target_link_options(kerata_hosts PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                                         LINKER:--wrap=__cxa_atexit)
set_target_properties(kerata_hosts PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
