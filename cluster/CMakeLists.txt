add_subdirectory(src/messages)
add_subdirectory(src/notices)
