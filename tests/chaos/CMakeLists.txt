ratchet_end_to_end(chaos_test.py)
ratchet_end_to_end(other_host_test.py)
