ratchet_library(
  worker
  attempt.cpp
  checkpoint_cache.cpp
  exec_server.cpp
  experiment_caches.cpp
  head_link.cpp
  job_command.cpp
  memory_guard.cpp
  program.cpp
  runner.cpp
  runner_pool.cpp
  runner_protocol.cpp
  state_place.cpp
  workdir_watcher.cpp
  worker.cpp)
target_link_libraries(
  ratchet_worker
  PUBLIC ratchet::job ratchet::logic ratchet::notices ratchet::script ratchet::transfer ratchet::transport
  PRIVATE fmt::fmt ratchet::json)
