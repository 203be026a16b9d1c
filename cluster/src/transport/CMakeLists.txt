find_package(Boost 1.81 REQUIRED CONFIG)
find_package(Protobuf REQUIRED)
pkg_check_modules(zmq REQUIRED IMPORTED_TARGET libzmq)

protobuf_generate_cpp(wire_sources wire_headers wire.proto)
set_source_files_properties(${wire_sources} PROPERTIES COMPILE_OPTIONS -w)

ratchet_library(transport connection.cpp decode.cpp encode.cpp join_file.cpp listener.cpp socket.cpp ${wire_sources})
target_include_directories(ratchet_transport SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(
  ratchet_transport
  PUBLIC ratchet::os
  PRIVATE ratchet::transfer ratchet::values PkgConfig::zmq protobuf::libprotobuf-lite
          ratchet::json $<BUILD_INTERFACE:Boost::headers>)
