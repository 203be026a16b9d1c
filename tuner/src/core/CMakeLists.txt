ratchet_library(
  core
  arbiter.cpp
  blame.cpp
  dispatcher.cpp
  experiment_core.cpp
  head_core.cpp
  holds.cpp
  ledger.cpp
  model.cpp
  placements.cpp
  pool.cpp
  roster.cpp
  rules.cpp
  strategy.cpp
  switchboard.cpp
  trial.cpp
  trial_attempt.cpp
  trial_group.cpp
  waiting.cpp)
target_include_directories(ratchet_core PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/..>
                                               $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/tuner/include>)
target_link_libraries(ratchet_core PUBLIC ratchet::logic ratchet::schedulers PRIVATE fmt::fmt)
