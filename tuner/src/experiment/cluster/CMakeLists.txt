ratchet_library(
  cluster_file
  cluster_file.cpp
  engines.cpp
  hosts.cpp)
target_link_libraries(ratchet_cluster_file PUBLIC ratchet::experiment ratchet::providers)
