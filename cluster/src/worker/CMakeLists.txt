find_package(nlohmann_json 3.10 REQUIRED)

ratchet_library(
  worker
  attempt.cpp
  checkpoint_cache.cpp
  exec_server.cpp
  head_link.cpp
  job_command.cpp
  program.cpp
  runner.cpp
  runner_pool.cpp
  runner_protocol.cpp
  worker.cpp)
target_link_libraries(
  ratchet_worker
  PUBLIC ratchet::job ratchet::logic ratchet::notices ratchet::script ratchet::transfer ratchet::transport
  PRIVATE fmt::fmt $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
