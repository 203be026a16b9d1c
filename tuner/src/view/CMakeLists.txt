ratchet_library(view live_state.cpp run_in_view.cpp)
target_link_libraries(ratchet_view PUBLIC ratchet::head ratchet::report)
