find_package(nlohmann_json 3.10 REQUIRED)
find_package(SQLite3 3.24 REQUIRED)
find_package(Threads REQUIRED)

ratchet_library(store file.cpp format.cpp lock.cpp manifest_blob.cpp queue_file.cpp reader.cpp sqlite.cpp store.cpp)
target_include_directories(ratchet_store PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/..>)
target_link_libraries(ratchet_store PUBLIC ratchet::experiment ratchet::os PRIVATE SQLite::SQLite3 Threads::Threads
                      $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> ratchet::url)
