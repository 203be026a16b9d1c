find_package(yaml-cpp REQUIRED)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)

add_executable(search_bench functions.cpp main.cpp replay.cpp table.cpp tradeoff_problems.cpp tradeoffs.cpp)
ratchet_defaults(search_bench)
target_link_libraries(search_bench PRIVATE ratchet::schedulers fmt::fmt CLI11::CLI11
                                           $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)
