ratchet_library(logic attempt_driver.cpp autoscaler.cpp backlog.cpp cadence.cpp delivery.cpp objective.cpp worker_core.cpp)
target_link_libraries(ratchet_logic PUBLIC ratchet::messages ratchet::values PRIVATE fmt::fmt)
