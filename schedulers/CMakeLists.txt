ratchet_library(schedulers src/asha.cpp src/ladder.cpp src/scheduler.cpp)
target_link_libraries(ratchet_schedulers PUBLIC ratchet::search)
target_include_directories(ratchet_schedulers PRIVATE ../search/src) # points, random numbers and snapshots
