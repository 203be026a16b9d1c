find_package(CLI11 2.1 REQUIRED)

add_executable(ratchet_cli kill_random_node.cpp main.cpp reports.cpp run.cpp scripts.cpp simulate.cpp worker.cpp)
ratchet_defaults(ratchet_cli)
set_target_properties(ratchet_cli PROPERTIES OUTPUT_NAME ratchet RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS RATCHET_VERSION="${PROJECT_VERSION}")
target_link_libraries(ratchet_cli PRIVATE ratchet::control ratchet::replay ratchet::report ratchet::worker CLI11::CLI11 fmt::fmt)

# A worker finds the Python module beside its executable, in the build folder as in an installation.
configure_file(${PROJECT_SOURCE_DIR}/trainable/python/ratchet.py ${PROJECT_BINARY_DIR}/share/ratchet/python/ratchet.py COPYONLY)

target_sources(ratchet_cli PRIVATE completion.cpp init.cpp validate.cpp)
target_link_libraries(ratchet_cli PRIVATE ratchet::validate ratchet::view)

# `init` carries its files inside the executable.
foreach(name IN ITEMS CMakeLists.txt train.cpp train.py tune.yaml)
  file(READ templates/${name} ${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS templates/${name})
endforeach()
configure_file(templates.hpp.in generated/templates.hpp @ONLY)
set_source_files_properties(init.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)
