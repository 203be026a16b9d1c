find_package(Boost 1.81 REQUIRED CONFIG)

# Apart, since experiment files are checked with it.
ratchet_library(patterns patterns.cpp)
target_include_directories(ratchet_patterns PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/..>)
target_link_libraries(ratchet_patterns PUBLIC ratchet::values PRIVATE $<BUILD_INTERFACE:Boost::headers>)

ratchet_library(script command_line.cpp command_sequence.cpp report_socket.cpp script_run.cpp serve.cpp
                state_folder.cpp)
target_include_directories(ratchet_script PRIVATE ${PROJECT_SOURCE_DIR}/trainable/src)
target_link_libraries(
  ratchet_script
  PUBLIC ratchet::job_spec ratchet::patterns ratchet::transfer
  PRIVATE ratchet::json ratchet::trainable fmt::fmt)
