ratchet_library(
  head
  admission.cpp
  backup.cpp
  checkpoint_files.cpp
  control_server.cpp
  fleet.cpp
  folder_editor.cpp
  head.cpp
  head_mirror.cpp
  lessons.cpp
  local_workers.cpp
  log_files.cpp
  notifier.cpp
  pins.cpp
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
  PUBLIC ratchet::core ratchet::mirror ratchet::providers ratchet::store ratchet::transfer ratchet::transport
  PRIVATE ratchet::logic ratchet::report ratchet::script fmt::fmt ratchet::json)
