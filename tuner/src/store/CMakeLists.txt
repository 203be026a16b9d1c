find_package(SQLite3 3.34 REQUIRED)
find_package(Threads REQUIRED)

ratchet_library(
  store
  change_log.cpp
  codecs.cpp
  file.cpp
  format.cpp
  heartbeat.cpp
  layout.cpp
  lock.cpp
  mirror_lag.cpp
  queue_file.cpp
  reader.cpp
  sqlite.cpp
  store.cpp)
target_include_directories(ratchet_store PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/..>)
target_link_libraries(ratchet_store PUBLIC ratchet::experiment ratchet::os PRIVATE SQLite::SQLite3 Threads::Threads
                      ratchet::json ratchet::url)
