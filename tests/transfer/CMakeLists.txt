ratchet_test(transfer SOURCES folder_writer_test.cpp LIBRARIES ratchet::transfer)
