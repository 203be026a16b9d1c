ratchet_end_to_end(formats_test.py)
