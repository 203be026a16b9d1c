add_subdirectory(src/messages)
