ratchet_end_to_end(formats_test.py)
ratchet_end_to_end(killed_folders_test.py)
set_property(TEST "end to end: killed_folders" PROPERTY ENVIRONMENT_MODIFICATION
             FAULTY_DISK=set:$<TARGET_FILE:faulty_disk>)
