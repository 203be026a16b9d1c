add_executable(fit_tuning tuning.cpp)
ratchet_defaults(fit_tuning)
target_compile_options(fit_tuning PRIVATE -O0)
target_link_libraries(fit_tuning PRIVATE ratchet::tuner)

file(GLOB tests CONFIGURE_DEPENDS *_test.py)
foreach(test IN LISTS tests)
  ratchet_end_to_end(${test})
endforeach()

# Never built; it tells the linter how to compile the template of `ratchet init`.
add_library(init_template OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tuner/src/cli/templates/train.cpp)
ratchet_defaults(init_template)
target_link_libraries(init_template PRIVATE ratchet::trainable)
