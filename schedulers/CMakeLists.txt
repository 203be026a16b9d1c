ratchet_library(schedulers src/asha_promote.cpp src/asha_stop.cpp src/ladder.cpp src/median.cpp src/pbt.cpp
                src/perturb.cpp src/scheduler.cpp)
target_link_libraries(ratchet_schedulers PUBLIC ratchet::search)
target_include_directories(ratchet_schedulers PRIVATE ../search/src) # points, random numbers and snapshots
