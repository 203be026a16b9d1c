# Sets `result` to whether the libraries that everything beyond trainable/ needs seem to be installed.
# It looks for files, since finding the packages would leave their targets in a project that may not want them.
function(ratchet_can_build_tuner result)
  set(missing)
  foreach(header IN ITEMS boost/url.hpp CLI/CLI.hpp csv.h Eigen/Core fmt/core.h google/protobuf/message.h
                          LBFGSB.h muParser.h sqlite3.h uriparser/Uri.h xxhash.h yaml-cpp/yaml.h zmq.hpp) # Boost.URL came in 1.81
    unset(ratchet_folder)
    find_path(ratchet_folder ${header} PATH_SUFFIXES eigen3 NO_CACHE)
    if(NOT ratchet_folder)
      list(APPEND missing ${header})
    endif()
  endforeach()
  set(${result} ON PARENT_SCOPE)
  if(missing)
    list(JOIN missing ", " missing)
    message(STATUS "Ratchet provides only ratchet::trainable, since these are missing: ${missing}")
    set(${result} OFF PARENT_SCOPE)
  endif()
endfunction()
