pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

ratchet_library(transfer fetcher.cpp folder_writer.cpp hasher.cpp lender.cpp pack.cpp)
target_link_libraries(ratchet_transfer PUBLIC ratchet::os PRIVATE PkgConfig::xxhash)
