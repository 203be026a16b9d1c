find_package(fmt REQUIRED)

ratchet_test(scripts SOURCES drawn_script.cpp drawn_scripts_test.cpp echoes_test.cpp final_weights_test.cpp
                             iteration_use_test.cpp output_test.cpp saving_code_test.cpp syntax_test.cpp
                             write_history_test.cpp
             LIBRARIES ratchet::core ratchet::script_core fmt::fmt)

foreach(topic IN ITEMS arguments habits script_files)
  ratchet_end_to_end(${topic}_test.py)
endforeach()
