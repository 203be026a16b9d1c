ratchet_test(os SOURCES cgroup_test.cpp LIBRARIES ratchet::os)
