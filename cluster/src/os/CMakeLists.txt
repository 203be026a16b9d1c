find_package(Boost 1.81 REQUIRED CONFIG)

ratchet_library(os addresses.cpp bundle.cpp cgroup.cpp command.cpp file.cpp gpus.cpp inotify.cpp local_socket.cpp loop.cpp
                machine.cpp private_mount.cpp process.cpp process_tree.cpp scratch.cpp task_thread.cpp)
target_link_libraries(ratchet_os PUBLIC ratchet::messages Threads::Threads PRIVATE fmt::fmt $<BUILD_INTERFACE:Boost::headers>)
