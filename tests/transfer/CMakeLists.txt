ratchet_test(transfer SOURCES fetcher_test.cpp folder_writer_test.cpp LIBRARIES ratchet::transfer)
