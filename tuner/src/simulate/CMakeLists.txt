ratchet_library(simulator cloud.cpp cluster.cpp folder.cpp head.cpp runner.cpp spot_market.cpp timeline.cpp worker.cpp)
target_link_libraries(ratchet_simulator PUBLIC ratchet::core)

ratchet_library(replay csv.cpp curves.cpp nearest.cpp replay.cpp)
target_link_libraries(ratchet_replay PUBLIC ratchet::simulator PRIVATE ratchet::store ratchet::libcsv fmt::fmt)
