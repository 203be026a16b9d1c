# Apart, since the simulation drives it.
ratchet_library(mirror_core history.cpp writer.cpp)
target_include_directories(ratchet_mirror_core PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/..>)
target_link_libraries(ratchet_mirror_core PUBLIC ratchet::messages)

ratchet_library(
  mirror
  archive.cpp
  backlog.cpp
  collector.cpp
  downloads.cpp
  folder_place.cpp
  health.cpp
  lineage_file.cpp
  mirror.cpp
  outbox.cpp
  pins.cpp
  place.cpp
  rclone_place.cpp
  record_codec.cpp
  restore.cpp
  sender.cpp
  ssh_settings.cpp
  view.cpp)
target_link_libraries(ratchet_mirror PUBLIC ratchet::mirror_core ratchet::store ratchet::transfer
                      PRIVATE ratchet::job ratchet::json ratchet::url fmt::fmt)
