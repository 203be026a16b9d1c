# A shared library, so that a user's project needs none of the packages behind it, and may bring its own
# Boost or Protobuf.
add_library(ratchet_tuner SHARED results.cpp roles.cpp tune.cpp)
add_library(ratchet::tuner ALIAS ratchet_tuner)
ratchet_defaults(ratchet_tuner)
set_target_properties(
  ratchet_tuner
  PROPERTIES EXPORT_NAME tuner
             VERSION ${PROJECT_VERSION}
             SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
             LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(ratchet_tuner PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(ratchet_tuner PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/tuner/include>
                                                $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cluster/include>)
target_link_libraries(ratchet_tuner PUBLIC ratchet::trainable ratchet::schedulers
                      PRIVATE ratchet::control ratchet::view ratchet::worker)
