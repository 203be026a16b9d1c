foreach(way IN ITEMS find_package fetch_content)
  add_test(NAME "package: an outside project uses ${way}"
           COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${way} ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}
                   -G ${CMAKE_GENERATOR} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
                   -DCMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER} -DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS})
endforeach()

add_test(NAME "package: the Debian package works" COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/check.sh debian
                                                          ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
set_tests_properties("package: the Debian package works" PROPERTIES SKIP_RETURN_CODE 77)

# Never built; it tells the linter how to compile the project's sources.
add_library(outside_project OBJECT EXCLUDE_FROM_ALL project/inside.cpp project/parabola.cpp project/planner.cpp)
ratchet_defaults(outside_project)
target_link_libraries(outside_project PRIVATE ratchet::tuner)
