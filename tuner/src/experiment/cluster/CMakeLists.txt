ratchet_library(
  cluster_file
  cluster_file.cpp
  clouds.cpp
  engines.cpp
  fields.cpp
  hosts.cpp
  worker_types.cpp)
target_link_libraries(ratchet_cluster_file PUBLIC ratchet::experiment ratchet::providers)
