add_library(faulty_disk MODULE faulty_disk.cpp)
ratchet_defaults(faulty_disk)
target_compile_options(faulty_disk PRIVATE -fno-sanitize=all) # it is called before a sanitizer has started
target_link_options(faulty_disk PRIVATE -fno-sanitize=all)
target_link_libraries(faulty_disk PRIVATE ${CMAKE_DL_LIBS})

foreach(topic IN ITEMS failing_calls full_disks power_loss)
  ratchet_end_to_end(${topic}_test.py)
  set_property(TEST "end to end: ${topic}" PROPERTY ENVIRONMENT_MODIFICATION
               FAULTY_DISK=set:$<TARGET_FILE:faulty_disk> PYTHONPATH=path_list_append:${PROJECT_SOURCE_DIR}/tests/chaos)
endforeach()
