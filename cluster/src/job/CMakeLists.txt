# Apart, since experiment files are checked with it.
ratchet_library(job_spec escapes.cpp redactor.cpp secrets.cpp spec.cpp url.cpp)
target_include_directories(ratchet_job_spec PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/..>
                                                   $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cluster/include>)
target_link_libraries(ratchet_job_spec PRIVATE ratchet::json)

ratchet_library(job container.cpp exec_channel.cpp keeper.cpp launch.cpp proxy.cpp rclone.cpp storage.cpp)
target_link_libraries(ratchet_job PUBLIC ratchet::job_spec ratchet::os PRIVATE ratchet::json)
