ratchet_test(store SOURCES folder_test.cpp store_test.cpp LIBRARIES ratchet::store)
