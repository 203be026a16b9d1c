find_package(nlohmann_json 3.10 REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

ratchet_test(report SOURCES progress_test.cpp results_test.cpp status_test.cpp
             LIBRARIES ratchet::report nlohmann_json::nlohmann_json)
target_include_directories(report_test SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
