find_package(yaml-cpp REQUIRED)
find_package(Boost 1.74 REQUIRED CONFIG)

ratchet_library(
  experiment
  assignments.cpp
  check_files.cpp
  describe.cpp
  document/builder.cpp
  document/commas.cpp
  document/errors.cpp
  document/field.cpp
  document/overrides.cpp
  document/parse.cpp
  document/scalars.cpp
  document/wording.cpp
  duration.cpp
  foreign/recognition.cpp
  job_spec.cpp
  keys/job_forms.cpp
  keys/key.cpp
  keys/kinds.cpp
  keys/objective_forms.cpp
  keys/table.cpp
  keys/tuning_forms.cpp
  read/data.cpp
  read/experiment.cpp
  read/job.cpp
  read/limits.cpp
  read/program.cpp
  read/relations.cpp
  read/space.cpp
  resumed.cpp
  size.cpp
  write.cpp
  yaml.cpp)
target_include_directories(ratchet_experiment PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/..>
                                                     $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/tuner/include>)
# yaml-cpp's target has a namespace from 0.8 on.
target_link_libraries(ratchet_experiment PUBLIC ratchet::schedulers ratchet::job_spec PRIVATE ratchet::script_syntax ${YAML_CPP_LIBRARIES}
                                                                            $<BUILD_INTERFACE:Boost::headers>)

ratchet_library(wandb foreign/wandb.cpp foreign/wandb_command.cpp foreign/wandb_space.cpp)
target_link_libraries(ratchet_wandb PUBLIC ratchet::experiment PRIVATE fmt::fmt)
ratchet_build_for_size(wandb)

add_subdirectory(schema)
