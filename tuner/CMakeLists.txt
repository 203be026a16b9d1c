find_package(fmt REQUIRED)

add_subdirectory(src/experiment)
add_subdirectory(src/core)
