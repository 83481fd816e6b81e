# What `cmake --install` puts in a prefix besides the binaries, which kerata_installed adds.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/kerata)
set(staged ${PROJECT_BINARY_DIR}/installed)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/kerata TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/licenses/kerata)

install(EXPORT kerata NAMESPACE kerata:: FILE kerata-targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(${staged}/kerata-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_SOURCE_DIR}/cmake/kerata-config.cmake ${staged}/kerata-config-version.cmake
        DESTINATION ${package_folder})

function(kerata_install_completion shell folder name)
  install(CODE "execute_process(COMMAND [[$<TARGET_FILE:kerata_cli>]] completion ${shell}
                                OUTPUT_FILE [[${staged}/${name}]] COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${staged}/${name} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder})
endfunction()

if(KERATA_BUILD_PROGRAM AND NOT CMAKE_CROSSCOMPILING)
  kerata_install_completion(bash bash-completion/completions kerata)
  kerata_install_completion(zsh zsh/site-functions _kerata)
  kerata_install_completion(fish fish/vendor_completions.d kerata.fish)
endif()
