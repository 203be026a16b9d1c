find_package(nlohmann_json 3.10 REQUIRED)

add_executable(probe_trainable probe.cpp)
ratchet_defaults(probe_trainable)
target_link_libraries(probe_trainable PRIVATE ratchet::trainable)

add_library(trainable_test_process STATIC process.cpp)
ratchet_defaults(trainable_test_process)
target_include_directories(trainable_test_process PRIVATE ..)

ratchet_test(trainable SOURCES json_test.cpp runner_test.cpp values_test.cpp
             LIBRARIES ratchet::trainable trainable_test_process nlohmann_json::nlohmann_json)
target_include_directories(trainable_test PRIVATE ${PROJECT_SOURCE_DIR}/trainable/src)
target_compile_definitions(trainable_test PRIVATE PYTHON_PROBE="${CMAKE_CURRENT_SOURCE_DIR}/probe.py"
                                                  PYTHON_MODULE_DIR="${PROJECT_SOURCE_DIR}/trainable/python")

# Builds `target` for the tests, which find its path in a macro.
function(tests_run target macro)
  target_compile_definitions(trainable_test PRIVATE ${macro}="$<TARGET_FILE:${target}>")
  add_dependencies(trainable_test ${target})
endfunction()

tests_run(probe_trainable PROBE)

if(TARGET quadratic)
  target_sources(trainable_test PRIVATE examples_test.cpp)
  tests_run(quadratic QUADRATIC)
endif()

if(TARGET fashion_mnist)
  tests_run(fashion_mnist FASHION_MNIST)
  find_package(Torch REQUIRED QUIET)
  ratchet_test(torch SOURCES torch_test.cpp LIBRARIES ratchet::trainable trainable_test_process torch)
endif()
