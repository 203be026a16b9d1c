find_package(Boost 1.81 REQUIRED CONFIG)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(Threads REQUIRED)

ratchet_library(notices sources.cpp watcher.cpp)
target_include_directories(ratchet_notices PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/..>)
target_link_libraries(ratchet_notices PRIVATE ratchet::url Threads::Threads $<BUILD_INTERFACE:Boost::headers>
                                              $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
