find_package(fmt REQUIRED)

add_subdirectory(src/messages)
add_subdirectory(src/logic)
add_subdirectory(src/notices)
