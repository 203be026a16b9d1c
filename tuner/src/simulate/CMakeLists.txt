ratchet_library(simulator cluster.cpp folder.cpp head.cpp runner.cpp timeline.cpp worker.cpp)
target_link_libraries(ratchet_simulator PUBLIC ratchet::core)
