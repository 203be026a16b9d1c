add_executable(experiment_echo echo.cpp)
ratchet_defaults(experiment_echo)
target_link_libraries(experiment_echo PRIVATE ratchet::experiment)

ratchet_test(experiment SOURCES credentials_test.cpp job_test.cpp loading_test.cpp settings_test.cpp stored_test.cpp
             typing_test.cpp LIBRARIES ratchet::experiment)
target_compile_definitions(experiment_test PRIVATE EXPERIMENT_ECHO="$<TARGET_FILE:experiment_echo>")
add_dependencies(experiment_test experiment_echo experiment_schema)

# The system's own interpreter is the one that sees its packages.
find_program(RATCHET_SYSTEM_PYTHON python3 HINTS /usr/bin REQUIRED)
add_test(NAME "experiment: the schema and the reference page are true"
         COMMAND ${RATCHET_SYSTEM_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/reference_test.py $<TARGET_FILE:experiment_echo>
                 $<TARGET_FILE:experiment_schema>)
set_tests_properties("experiment: the schema and the reference page are true" PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77)
