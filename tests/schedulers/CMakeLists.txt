ratchet_test(schedulers SOURCES contract_test.cpp fronts_test.cpp rules_test.cpp LIBRARIES ratchet::schedulers)
