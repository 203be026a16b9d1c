ratchet_test(url SOURCES url_test.cpp LIBRARIES ratchet::url)
