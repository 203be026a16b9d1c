ratchet_library(validate comparison.cpp rehearsal.cpp script_rehearsal.cpp validation.cpp)
target_link_libraries(ratchet_validate PUBLIC ratchet::core ratchet::worker PRIVATE fmt::fmt)
