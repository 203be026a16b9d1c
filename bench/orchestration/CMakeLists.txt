add_executable(bench_counter counter.cpp)
ratchet_defaults(bench_counter)
set_target_properties(bench_counter PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
target_link_libraries(bench_counter PRIVATE ratchet::trainable)
