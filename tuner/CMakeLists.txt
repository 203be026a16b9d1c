find_package(fmt REQUIRED)

add_subdirectory(src/experiment)
add_subdirectory(src/core)
add_subdirectory(src/store)
add_subdirectory(src/head)
add_subdirectory(src/control)
add_subdirectory(src/report)
add_subdirectory(src/cli)
