add_executable(end_to_end_probe probe.cpp)
ratchet_defaults(end_to_end_probe)
target_link_libraries(end_to_end_probe PRIVATE ratchet::trainable)

find_program(RATCHET_SYSTEM_PYTHON python3 HINTS /usr/bin REQUIRED)

# ratchet_end_to_end(FILE) makes a CTest test of a Python file, in any folder, that uses harness.py.
function(ratchet_end_to_end file)
  cmake_path(ABSOLUTE_PATH file)
  cmake_path(GET file STEM topic)
  string(REGEX REPLACE "_test$" "" topic ${topic})
  set(environment RATCHET=$<TARGET_FILE:ratchet_cli> PROBE=$<TARGET_FILE:end_to_end_probe>
                  PYTHONPATH=${CMAKE_CURRENT_FUNCTION_LIST_DIR} PYTHONDONTWRITEBYTECODE=1)
  if(TARGET fashion_mnist)
    list(APPEND environment FASHION_MNIST=$<TARGET_FILE:fashion_mnist>)
  endif()
  add_test(NAME "end to end: ${topic}" COMMAND ${RATCHET_SYSTEM_PYTHON} ${file})
  set_tests_properties("end to end: ${topic}" PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 1200
                                                         SKIP_RETURN_CODE 77)
endfunction()

file(GLOB tests CONFIGURE_DEPENDS *_test.py)
foreach(test IN LISTS tests)
  ratchet_end_to_end(${test})
endforeach()
