# The package in a build folder. Unlike the installed one, its targets name the header-only libraries.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(nlohmann_json HINTS "@nlohmann_json_DIR@")
if(@RATCHET_BUILD_TUNER@)
  find_dependency(Boost CONFIG HINTS "@Boost_DIR@")
  find_dependency(Eigen3 CONFIG HINTS "@Eigen3_DIR@")
endif()

include(${CMAKE_CURRENT_LIST_DIR}/ratchet-targets.cmake)
