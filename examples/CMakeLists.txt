# ratchet_example(NAME sources...) builds examples/NAME/NAME, with its experiment files beside it.
function(ratchet_example name)
  list(TRANSFORM ARGN PREPEND ${name}/)
  add_executable(${name} ${ARGN})
  ratchet_defaults(${name})
  target_link_libraries(${name} PRIVATE ratchet::trainable)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
  file(GLOB experiments CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${name}/*.yaml)
  foreach(experiment IN LISTS experiments)
    configure_file(${experiment} ${experiment} COPYONLY)
  endforeach()
endfunction()

ratchet_example(quadratic quadratic.cpp)
