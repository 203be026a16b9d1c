find_package(fmt REQUIRED)

add_subdirectory(src/experiment)
add_subdirectory(src/core)
add_subdirectory(src/store)
add_subdirectory(src/report)
