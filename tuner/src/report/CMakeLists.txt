find_package(Boost 1.74 REQUIRED CONFIG)
find_package(Protobuf REQUIRED)
find_package(Threads REQUIRED)

protobuf_generate_cpp(event_sources event_headers tensorboard_event.proto)
set_source_files_properties(${event_sources} PROPERTIES COMPILE_OPTIONS -w)

ratchet_library(
  report
  best.cpp
  best_copy.cpp
  best_output.cpp
  cells.cpp
  comparison.cpp
  csv.cpp
  failures.cpp
  filter.cpp
  jsonl.cpp
  live_table.cpp
  logs.cpp
  marks.cpp
  metrics.cpp
  names.cpp
  note_queue.cpp
  per_trial.cpp
  pick.cpp
  picker.cpp
  progress_view.cpp
  prometheus.cpp
  prunable.cpp
  queue.cpp
  reasons.cpp
  status_json.cpp
  status_text.cpp
  stints.cpp
  table.cpp
  workers.cpp
  tensorboard.cpp
  ${event_sources})
target_include_directories(ratchet_report PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/..>)
target_include_directories(ratchet_report PRIVATE ${PROJECT_SOURCE_DIR}/search/src) # expressions
target_include_directories(ratchet_report SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(
  ratchet_report
  PUBLIC ratchet::json ratchet::store
  PRIVATE ratchet::logic ratchet::transfer ratchet::libcsv fmt::fmt protobuf::libprotobuf-lite Threads::Threads
          $<BUILD_INTERFACE:Boost::headers>)
