ratchet_library(
  chaos
  chaos.cpp
  disturbed_run.cpp
  head_child.cpp
  isolation.cpp
  judge.cpp
  leftovers.cpp
  recorded_trial.cpp
  undisturbed_trainer.cpp
  work_done.cpp)
target_link_libraries(ratchet_chaos PUBLIC ratchet::control ratchet::report ratchet::validate PRIVATE ratchet::json fmt::fmt)
