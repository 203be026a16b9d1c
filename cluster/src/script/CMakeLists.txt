find_package(Boost 1.81 REQUIRED CONFIG)

# What commands and patterns mean. Experiment files are checked with it.
ratchet_library(script_syntax arguments.cpp bar_rhythm.cpp code_lines.cpp command_line.cpp echoes.cpp final_weights.cpp
                iteration_use.cpp output_reader.cpp pipelines.cpp printed_numbers.cpp saving_code.cpp terminal.cpp)
target_link_libraries(ratchet_script_syntax PUBLIC ratchet::messages ratchet::values
                      PRIVATE fmt::fmt $<BUILD_INTERFACE:Boost::headers>)

# The runner's decisions, with no I/O.
ratchet_library(
  script_core
  evidence.cpp
  export_trail.cpp
  file_names.cpp
  habit.cpp
  memo.cpp
  numbering.cpp
  observer.cpp
  offers.cpp
  script_core.cpp
  write_history.cpp)
target_link_libraries(ratchet_script_core PUBLIC ratchet::logic ratchet::script_syntax PRIVATE ratchet::json fmt::fmt)

ratchet_library(
  script
  code_reading.cpp
  code_search.cpp
  command_sequence.cpp
  export_folders.cpp
  file_search.cpp
  fixed_folder.cpp
  inherited_config.cpp
  private_folder.cpp
  report_socket.cpp
  saved_path.cpp
  script_process.cpp
  serve.cpp
  setup.cpp
  sign_watcher.cpp
  state_folder.cpp)
target_include_directories(ratchet_script PRIVATE ${PROJECT_SOURCE_DIR}/trainable/src)
target_link_libraries(
  ratchet_script
  PUBLIC ratchet::job_spec ratchet::script_core ratchet::transfer
  PRIVATE ratchet::json ratchet::trainable fmt::fmt $<BUILD_INTERFACE:Boost::headers>)
