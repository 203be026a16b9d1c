find_package(Catch2 REQUIRED)

add_library(ratchet_test_main STATIC support/main.cpp)
ratchet_defaults(ratchet_test_main)
target_include_directories(ratchet_test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ratchet_test_main PUBLIC Catch2::Catch2)

include(Catch OPTIONAL RESULT_VARIABLE catch_module)
if(NOT catch_module)
  include(${Catch2_DIR}/Catch.cmake)
endif()

# ratchet_test(NAME SOURCES files... LIBRARIES targets...) makes NAME_test; each of its cases is a CTest test.
function(ratchet_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_test ${arg_SOURCES})
  ratchet_defaults(${name}_test)
  target_compile_options(${name}_test PRIVATE -O0) # assertions compile slowly and gain nothing from optimising
  target_link_libraries(${name}_test PRIVATE ratchet_test_main ${arg_LIBRARIES})
  # CMake splits a name at a semicolon, and Catch2 2 passes a run that matches no case.
  catch_discover_tests(${name}_test TEST_PREFIX "${name}: "
                       PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77 FAIL_REGULAR_EXPRESSION "No.test.cases.matched")
endfunction()

if(RATCHET_BUILD_TUNER)
  file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
  list(PREPEND suites ${CMAKE_CURRENT_SOURCE_DIR}/end_to_end/CMakeLists.txt) # others use its harness
  list(REMOVE_DUPLICATES suites)
else()
  set(suites trainable/CMakeLists.txt)
endif()
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
