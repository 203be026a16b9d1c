# What `cmake --install` installs. A library that is exported here needs no other package.

include(CMakePackageConfigHelpers)

install(TARGETS ratchet_values ratchet_trainable EXPORT ratchet INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY trainable/include/ TYPE INCLUDE)
install(DIRECTORY trainable/python/ratchet DESTINATION share/ratchet/python PATTERN __pycache__ EXCLUDE)

if(RATCHET_BUILD_TUNER)
  install(TARGETS ratchet_search ratchet_schedulers ratchet_tuner EXPORT ratchet
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(DIRECTORY search/include/ schedulers/include/ cluster/include/ tuner/include/ TYPE INCLUDE)
endif()

if(TARGET ratchet_cli)
  set_target_properties(ratchet_cli PROPERTIES EXPORT_NAME cli)
  install(TARGETS ratchet_cli EXPORT ratchet)
  if(NOT CMAKE_CROSSCOMPILING)
    set(shells bash zsh fish)
    set(places bash-completion/completions zsh/vendor-completions fish/vendor_completions.d)
    set(names ratchet _ratchet ratchet.fish)
    foreach(shell place name IN ZIP_LISTS shells places names)
      add_custom_command(OUTPUT completion.${shell} COMMAND ratchet_cli completion ${shell} > completion.${shell}
                         DEPENDS ratchet_cli)
      install(FILES ${PROJECT_BINARY_DIR}/completion.${shell} DESTINATION ${CMAKE_INSTALL_DATADIR}/${place}
              RENAME ${name})
    endforeach()
    add_custom_target(ratchet_completions ALL DEPENDS completion.bash completion.zsh completion.fish)
  endif()
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ratchet)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/${package_dir}/ratchet-config-version.cmake
                                 COMPATIBILITY SameMajorVersion)
install(EXPORT ratchet NAMESPACE ratchet:: FILE ratchet-targets.cmake DESTINATION ${package_dir})
install(FILES cmake/ratchet-config.cmake ${PROJECT_BINARY_DIR}/${package_dir}/ratchet-config-version.cmake
        DESTINATION ${package_dir})

# All that an installation needs built, without the tests and examples.
add_custom_target(ratchet_installed)
foreach(target IN ITEMS ratchet_trainable ratchet_tuner ratchet_completions)
  if(TARGET ${target})
    add_dependencies(ratchet_installed ${target})
  endif()
endforeach()

# The build folder serves as a prefix too, so a project can use Ratchet before it is installed.
export(EXPORT ratchet NAMESPACE ratchet:: FILE ${PROJECT_BINARY_DIR}/${package_dir}/ratchet-targets.cmake)
configure_file(cmake/ratchet-build-config.cmake ${package_dir}/ratchet-config.cmake @ONLY)

if(PROJECT_IS_TOP_LEVEL AND RATCHET_BUILD_TUNER)
  include(cmake/debian.cmake)
endif()
