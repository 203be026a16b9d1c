add_subdirectory(orchestration)
add_subdirectory(search)

find_package(fmt REQUIRED)
add_executable(simulated_workers simulated_workers.cpp)
ratchet_defaults(simulated_workers)
target_link_libraries(simulated_workers PRIVATE ratchet::simulator fmt::fmt)
