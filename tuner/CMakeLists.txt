add_subdirectory(src/experiment)
