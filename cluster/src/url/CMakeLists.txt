# libcurl parses URLs too, but loading it and its twenty libraries would more than double the time to start.
pkg_check_modules(uriparser REQUIRED IMPORTED_TARGET liburiparser>=0.9)

ratchet_library(url url.cpp)
target_include_directories(ratchet_url PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/..>)
target_link_libraries(ratchet_url PRIVATE PkgConfig::uriparser)
