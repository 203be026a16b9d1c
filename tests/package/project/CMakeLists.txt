# A user's project. It fetches Ratchet from RATCHET_URL if that is set, and otherwise finds it.
cmake_minimum_required(VERSION 3.22)
project(outside LANGUAGES CXX)

if(RATCHET_URL)
  include(FetchContent)
  FetchContent_Declare(ratchet GIT_REPOSITORY ${RATCHET_URL} GIT_TAG main)
  FetchContent_MakeAvailable(ratchet)
else()
  find_package(ratchet 0.1 REQUIRED)
endif()

add_executable(parabola parabola.cpp)
target_link_libraries(parabola PRIVATE ratchet::trainable)

if(WITH_SEARCH)
  add_executable(planner planner.cpp)
  target_link_libraries(planner PRIVATE ratchet::search ratchet::schedulers)

  add_executable(inside inside.cpp)
  target_link_libraries(inside PRIVATE ratchet::trainable ratchet::tuner)
endif()
