cmake_minimum_required(VERSION 3.22)
project(train LANGUAGES CXX)

find_package(ratchet REQUIRED)

add_executable(train train.cpp)
target_link_libraries(train PRIVATE ratchet::trainable)
