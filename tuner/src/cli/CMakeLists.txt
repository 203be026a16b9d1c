find_package(CLI11 2.1 REQUIRED)
find_package(SQLite3 REQUIRED)

add_executable(
  ratchet_cli
  chaos.cpp
  completion.cpp
  dashboard.cpp
  exec.cpp
  init.cpp
  kill_random_node.cpp
  main.cpp
  mirror_reports.cpp
  queue.cpp
  remote.cpp
  remote_projects.cpp
  reports.cpp
  run.cpp
  scripts.cpp
  simulate.cpp
  steer.cpp
  storage.cpp
  up.cpp
  validate.cpp
  worker.cpp)
ratchet_defaults(ratchet_cli)
set_target_properties(ratchet_cli PROPERTIES OUTPUT_NAME ratchet RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_link_options(ratchet_cli PRIVATE LINKER:--gc-sections)
# What every run needs is linked first. It then shares few pages with code that stays on disk, and the linker keeps its
# copies of templates, which are built for speed.
set(always_used values messages os logic transport transfer worker core store head experiment view report)
list(TRANSFORM always_used REPLACE ".+" "$<TARGET_FILE:ratchet_\\0>")
target_link_options(ratchet_cli PRIVATE LINKER:--whole-archive ${always_used} LINKER:--no-whole-archive)
# Each shared library adds to the start of every command, worker and script. So the executable takes in those that the
# system also has as archives.
option(RATCHET_LINK_ARCHIVES "Link the executable to static libraries where they lie beside the shared ones" ON)
cmake_path(GET SQLite3_LIBRARY PARENT_PATH library_folder)
foreach(name IN ITEMS csv protobuf-lite sqlite3 xxhash yaml-cpp)
  if(RATCHET_LINK_ARCHIVES AND EXISTS ${library_folder}/lib${name}.a)
    target_link_options(ratchet_cli PRIVATE LINKER:--whole-archive,${library_folder}/lib${name}.a,--no-whole-archive,--as-needed)
  endif()
endforeach()
# Most symbols that the loader looks up are the C++ library's, and it asks each library in turn.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  target_link_options(ratchet_cli PRIVATE LINKER:--push-state,--no-as-needed,-lstdc++,--pop-state)
endif()
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS RATCHET_VERSION="${PROJECT_VERSION}")
target_link_libraries(
  ratchet_cli
  PRIVATE ratchet::chaos
          ratchet::cluster_file
          ratchet::control
          ratchet::dashboard
          ratchet::json
          ratchet::replay
          ratchet::report
          ratchet::validate
          ratchet::view
          ratchet::wandb
          ratchet::worker
          CLI11::CLI11
          fmt::fmt)

# `init` carries its files inside the executable.
foreach(name IN ITEMS CMakeLists.txt train.cpp train.py tune.yaml)
  file(READ templates/${name} ${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS templates/${name})
endforeach()
configure_file(templates.hpp.in generated/templates.hpp @ONLY)
set_source_files_properties(init.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)
