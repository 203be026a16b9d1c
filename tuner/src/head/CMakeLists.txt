ratchet_library(
  head
  admission.cpp
  checkpoint_files.cpp
  control_server.cpp
  fleet.cpp
  folder_editor.cpp
  head.cpp
  lessons.cpp
  local_workers.cpp
  log_files.cpp
  pins.cpp
  project_code.cpp
  queue.cpp
  rental_file.cpp
  requests.cpp
  revision.cpp
  run.cpp
  set_aside.cpp
  shipped_files.cpp
  stored_credentials.cpp
  head_process.cpp)
target_link_libraries(
  ratchet_head
  PUBLIC ratchet::core ratchet::providers ratchet::store ratchet::transfer ratchet::transport
  PRIVATE ratchet::logic ratchet::script fmt::fmt ratchet::json)
