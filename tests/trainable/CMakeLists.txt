find_package(nlohmann_json 3.10 REQUIRED)

add_executable(probe_trainable probe.cpp)
ratchet_defaults(probe_trainable)
target_link_libraries(probe_trainable PRIVATE ratchet::trainable)

ratchet_test(trainable SOURCES process.cpp runner_test.cpp values_test.cpp
             LIBRARIES ratchet::trainable nlohmann_json::nlohmann_json)
target_include_directories(trainable_test PRIVATE ${PROJECT_SOURCE_DIR}/trainable/src)
target_compile_definitions(trainable_test PRIVATE PROBE="$<TARGET_FILE:probe_trainable>")
add_dependencies(trainable_test probe_trainable)
