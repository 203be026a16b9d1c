ratchet_library(messages manifest.cpp objective.cpp resources.cpp)
target_include_directories(ratchet_messages PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/..>
                                                   $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cluster/include>)
target_link_libraries(ratchet_messages PUBLIC ratchet::values)
