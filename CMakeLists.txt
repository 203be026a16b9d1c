cmake_minimum_required(VERSION 3.22)
project(
  ratchet
  VERSION 0.2.0
  DESCRIPTION "A hyperparameter tuner for machines that vanish"
  LANGUAGES CXX)

# Inside another project, Ratchet offers what the machine has the libraries for.
set(tuner_by_default ON)
if(NOT PROJECT_IS_TOP_LEVEL AND NOT DEFINED RATCHET_BUILD_TUNER)
  include(cmake/dependencies.cmake)
  ratchet_can_build_tuner(tuner_by_default)
endif()

option(RATCHET_BUILD_TUNER "Build more than ratchet::trainable" ${tuner_by_default})
option(RATCHET_INSTALL "Make rules for cmake --install" ${PROJECT_IS_TOP_LEVEL})
option(RATCHET_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(RATCHET_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(RATCHET_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/targets.cmake)

add_subdirectory(trainable)

if(RATCHET_BUILD_TUNER)
  foreach(folder IN ITEMS search schedulers cluster tuner)
    if(PROJECT_IS_TOP_LEVEL OR RATCHET_INSTALL)
      add_subdirectory(${folder})
    else()
      add_subdirectory(${folder} EXCLUDE_FROM_ALL) # built only if the other project depends on it
    endif()
  endforeach()
endif()

if(TARGET ratchet_cli AND NOT TARGET ratchet::cli)
  add_executable(ratchet::cli ALIAS ratchet_cli)
endif()

if(SKBUILD)
  include(cmake/wheel.cmake)
elseif(RATCHET_INSTALL)
  include(cmake/install.cmake)
endif()

if(RATCHET_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()

if(RATCHET_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  if(RATCHET_BUILD_TUNER)
    add_subdirectory(bench)
  endif()
endif()
