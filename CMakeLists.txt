cmake_minimum_required(VERSION 3.22)
project(
  ratchet
  VERSION 0.1.0
  DESCRIPTION "A hyperparameter tuner for machines that vanish"
  LANGUAGES CXX)

option(RATCHET_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(RATCHET_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(RATCHET_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/targets.cmake)

add_subdirectory(trainable)
add_subdirectory(search)
add_subdirectory(schedulers)
add_subdirectory(cluster)
add_subdirectory(tuner)

if(RATCHET_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()

if(RATCHET_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
