file(GLOB tests CONFIGURE_DEPENDS *_test.py)
foreach(test IN LISTS tests)
  ratchet_end_to_end(${test})
endforeach()
