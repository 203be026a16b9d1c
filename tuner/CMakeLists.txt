find_package(fmt REQUIRED)

# libcsv comes with no file for CMake or pkg-config.
find_path(RATCHET_CSV_INCLUDE_DIR csv.h REQUIRED)
find_library(RATCHET_CSV_LIBRARY csv REQUIRED)
add_library(ratchet::libcsv UNKNOWN IMPORTED)
set_target_properties(ratchet::libcsv PROPERTIES IMPORTED_LOCATION ${RATCHET_CSV_LIBRARY}
                                                 INTERFACE_INCLUDE_DIRECTORIES ${RATCHET_CSV_INCLUDE_DIR})

add_subdirectory(src/experiment)
add_subdirectory(src/experiment/cluster)
add_subdirectory(src/core)
add_subdirectory(src/simulate)
add_subdirectory(src/store)
add_subdirectory(src/head)
add_subdirectory(src/control)
add_subdirectory(src/report)
add_subdirectory(src/view)
add_subdirectory(src/dashboard)
add_subdirectory(src/validate)
add_subdirectory(src/chaos)
add_subdirectory(src/tune)
add_subdirectory(src/cli)
ratchet_build_for_size(chaos cli cluster_file control dashboard experiment head validate view)
