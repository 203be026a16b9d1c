find_package(nlohmann_json 3.10 REQUIRED)

ratchet_library(
  head
  admission.cpp
  checkpoint_files.cpp
  desk.cpp
  fleet.cpp
  head.cpp
  local_workers.cpp
  log_files.cpp
  pins.cpp
  queue.cpp
  requests.cpp
  run.cpp
  shipped_files.cpp
  site.cpp)
target_link_libraries(
  ratchet_head
  PUBLIC ratchet::core ratchet::providers ratchet::store ratchet::transfer ratchet::transport
  PRIVATE ratchet::logic fmt::fmt $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
