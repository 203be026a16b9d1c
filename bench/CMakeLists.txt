add_subdirectory(orchestration)
add_subdirectory(search)
