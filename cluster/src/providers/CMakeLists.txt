find_package(nlohmann_json 3.10 REQUIRED)

ratchet_library(
  providers
  command.cpp
  provider.cpp)
target_link_libraries(
  ratchet_providers
  PUBLIC ratchet::os ratchet::transport
  PRIVATE fmt::fmt $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
