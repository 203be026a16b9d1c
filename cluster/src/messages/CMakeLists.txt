ratchet_library(messages manifest.cpp)
target_include_directories(ratchet_messages PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/..>)
