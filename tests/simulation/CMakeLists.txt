find_package(fmt REQUIRED)

add_library(
  simulation_objects OBJECT
  check_attempts.cpp
  check_checkpoints.cpp
  check_histories.cpp
  check_losses.cpp
  check_memory.cpp
  faults.cpp
  main.cpp
  run.cpp
  scenario.cpp
  trace.cpp
  trainable.cpp)
ratchet_defaults(simulation_objects)
target_include_directories(simulation_objects PRIVATE ..)
target_link_libraries(simulation_objects PUBLIC ratchet::simulator ratchet::experiment fmt::fmt)

add_executable(simulation)
target_link_libraries(simulation PRIVATE simulation_objects)
add_test(NAME "simulation: 2,000 seeds keep every promise" COMMAND simulation 2000)
