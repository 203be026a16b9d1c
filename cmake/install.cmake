# What `cmake --install` installs. A library that is exported here needs no other package.

include(CMakePackageConfigHelpers)

install(TARGETS ratchet_values ratchet_trainable EXPORT ratchet INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY trainable/include/ TYPE INCLUDE)
install(FILES trainable/python/ratchet.py DESTINATION share/ratchet/python)

if(RATCHET_BUILD_TUNER)
  install(TARGETS ratchet_search ratchet_schedulers EXPORT ratchet INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(DIRECTORY search/include/ schedulers/include/ TYPE INCLUDE)
endif()

if(TARGET ratchet_cli)
  set_target_properties(ratchet_cli PROPERTIES EXPORT_NAME cli)
  install(TARGETS ratchet_cli EXPORT ratchet)
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ratchet)
write_basic_package_version_file(ratchet-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT ratchet NAMESPACE ratchet:: FILE ratchet-targets.cmake DESTINATION ${package_dir})
install(FILES cmake/ratchet-config.cmake ${PROJECT_BINARY_DIR}/ratchet-config-version.cmake
        DESTINATION ${package_dir})
