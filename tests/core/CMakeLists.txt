ratchet_test(core SOURCES ending_test.cpp mechanisms_test.cpp parts_test.cpp queue_test.cpp restart_test.cpp
             transcript_test.cpp LIBRARIES ratchet::simulator)
