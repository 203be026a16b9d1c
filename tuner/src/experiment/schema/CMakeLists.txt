find_package(nlohmann_json 3.10 REQUIRED)

# Only `./dev schema` and the tests build it.
add_executable(experiment_schema EXCLUDE_FROM_ALL main.cpp)
ratchet_defaults(experiment_schema)
target_compile_definitions(experiment_schema PRIVATE DEFINITIONS_FILE="${CMAKE_CURRENT_SOURCE_DIR}/definitions.json")
target_link_libraries(experiment_schema PRIVATE ratchet::experiment nlohmann_json::nlohmann_json)
