ratchet_test(bad_peers SOURCES cores_test.cpp decoders_test.cpp LIBRARIES ratchet::core ratchet::worker)
ratchet_end_to_end(bad_peers_test.py)
