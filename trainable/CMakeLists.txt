find_package(nlohmann_json 3.10 REQUIRED)

ratchet_library(values src/json/writer.cpp src/values/config.cpp src/values/metrics.cpp)
target_link_libraries(ratchet_values PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# The rest of Ratchet writes JSON through this. Its code is in ratchet::values, but users do not get its headers.
add_library(ratchet_json INTERFACE)
add_library(ratchet::json ALIAS ratchet_json)
target_include_directories(ratchet_json INTERFACE src)
target_link_libraries(ratchet_json INTERFACE ratchet::values nlohmann_json::nlohmann_json)

find_package(Threads REQUIRED)

ratchet_library(trainable src/runner/by_hand.cpp src/runner/inbox.cpp src/runner/outbox.cpp
                src/runner/process.cpp src/runner/protocol.cpp src/runner/runner.cpp src/runner/serve.cpp
                src/runner/trial.cpp)
target_link_libraries(ratchet_trainable PUBLIC ratchet::values
                      PRIVATE Threads::Threads $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# As in an installation, the package is at ../share/ratchet/python from the ratchet executable's folder.
file(GLOB python_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} python/ratchet/*.py python/ratchet/py.typed)
foreach(file IN LISTS python_files)
  configure_file(${file} ${PROJECT_BINARY_DIR}/share/ratchet/${file} COPYONLY)
endforeach()
