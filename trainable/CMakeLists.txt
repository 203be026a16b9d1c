find_package(nlohmann_json 3.10 REQUIRED)

ratchet_library(values src/values/config.cpp src/values/metrics.cpp)
target_link_libraries(ratchet_values PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
