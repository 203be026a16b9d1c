ratchet_library(control client.cpp)
target_link_libraries(ratchet_control PUBLIC ratchet::head)
