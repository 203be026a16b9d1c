ratchet_test(core SOURCES parts_test.cpp queue_test.cpp transcript_test.cpp LIBRARIES ratchet::simulator)
