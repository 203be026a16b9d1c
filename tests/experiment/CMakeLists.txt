add_executable(experiment_echo echo.cpp)
ratchet_defaults(experiment_echo)
target_link_libraries(experiment_echo PRIVATE ratchet::experiment)
