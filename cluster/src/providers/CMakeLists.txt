ratchet_library(
  providers
  aws.cpp
  cloud.cpp
  cluster.cpp
  command.cpp
  gcp.cpp
  head_node.cpp
  host.cpp
  kubernetes.cpp
  launch.cpp
  ownership.cpp
  provider.cpp
  provision.cpp
  release_notes.cpp
  scopes.cpp
  slurm.cpp
  ssh.cpp
  stop_all.cpp
  vm_provider.cpp
  vm_scripts.cpp
  worker_host.cpp)
target_link_libraries(
  ratchet_providers
  PUBLIC ratchet::os ratchet::scaling ratchet::transport
  PRIVATE ratchet::json ratchet::url fmt::fmt)
