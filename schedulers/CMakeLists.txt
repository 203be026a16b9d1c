ratchet_library(schedulers src/asha_promote.cpp src/asha_stop.cpp src/auto.cpp src/ladder.cpp src/means.cpp
                src/median.cpp src/pbt.cpp src/quotas.cpp src/perturb.cpp src/scheduler.cpp)
target_link_libraries(ratchet_schedulers PUBLIC ratchet::search)
target_include_directories(ratchet_schedulers PRIVATE ../search/src) # points, random numbers and snapshots
