find_package(fmt REQUIRED)

add_library(
  simulation_objects OBJECT
  check_answer.cpp
  check_attempts.cpp
  check_checkpoints.cpp
  check_goals.cpp
  check_histories.cpp
  check_losses.cpp
  check_memory.cpp
  check_requests.cpp
  faults.cpp
  fleet_run.cpp
  main.cpp
  mirror_run.cpp
  run.cpp
  scenario.cpp
  trace.cpp
  trainable.cpp
  user.cpp)
ratchet_defaults(simulation_objects)
target_include_directories(simulation_objects PRIVATE ..)
target_link_libraries(simulation_objects PUBLIC ratchet::simulator ratchet::experiment ratchet::mirror_core fmt::fmt)

add_executable(simulation)
target_link_libraries(simulation PRIVATE simulation_objects)
add_test(NAME "simulation: 2,000 seeds keep every promise" COMMAND simulation 2000)
add_test(NAME "simulation: a small worker gives way for the last two trials of a deadline" COMMAND simulation 1 39680)

# Each planted bug is a copy of one source file with one edit. Its object takes the place of the library's.
function(plant name file promise)
  set(copy ${CMAKE_CURRENT_BINARY_DIR}/planted_${name}.cpp)
  add_custom_command(
    OUTPUT ${copy}
    COMMAND ${CMAKE_COMMAND} -DBUG=${name} -DROOT=${PROJECT_SOURCE_DIR} -DCOPY=${copy} -P
            ${CMAKE_CURRENT_SOURCE_DIR}/plant.cmake
    DEPENDS ${PROJECT_SOURCE_DIR}/${file} plant.cmake bugs.cmake
    VERBATIM)
  add_executable(planted_${name} ${copy})
  target_compile_options(planted_${name} PRIVATE -O0 -w)
  target_link_libraries(planted_${name} PRIVATE simulation_objects)
  add_test(NAME "simulation: catches ${name}" COMMAND planted_${name} 2000)
  set_tests_properties("simulation: catches ${name}" PROPERTIES PASS_REGULAR_EXPRESSION "seed [0-9]+: ${promise}")
endfunction()
include(bugs.cmake)
