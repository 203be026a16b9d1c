find_package(Boost 1.81 REQUIRED CONFIG)

ratchet_test(notices SOURCES watcher_test.cpp LIBRARIES ratchet::notices Boost::headers)
