if(RATCHET_CHART_JS)
  ratchet_end_to_end(dashboard_page_test.py)
  ratchet_end_to_end(dashboard_server_test.py)
endif()
