find_package(Eigen3 REQUIRED CONFIG)

ratchet_test(search SOURCES contract_test.cpp goals_test.cpp learning_test.cpp model_test.cpp order_test.cpp space_test.cpp
             LIBRARIES ratchet::schedulers ratchet::search Eigen3::Eigen)
target_include_directories(search_test PRIVATE ${PROJECT_SOURCE_DIR}/search/src)
