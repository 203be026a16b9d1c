find_package(nlohmann_json 3.10 REQUIRED)

ratchet_library(
  providers
  aws.cpp
  cloud.cpp
  command.cpp
  gcp.cpp
  head_node.cpp
  host.cpp
  kubernetes.cpp
  launch.cpp
  provider.cpp
  provision.cpp
  slurm.cpp
  ssh.cpp
  stop_all.cpp
  worker_host.cpp)
target_link_libraries(
  ratchet_providers
  PUBLIC ratchet::os ratchet::transport
  PRIVATE fmt::fmt $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
