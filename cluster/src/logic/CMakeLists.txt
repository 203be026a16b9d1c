ratchet_library(logic attempt_driver.cpp attempt_phases.cpp backlog.cpp cadence.cpp delivery.cpp save_tracker.cpp stops.cpp worker_core.cpp)
target_link_libraries(ratchet_logic PUBLIC ratchet::messages PRIVATE fmt::fmt)
