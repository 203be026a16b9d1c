find_package(Boost 1.71 REQUIRED CONFIG)

ratchet_library(
  search
  src/advice.cpp
  src/searcher.cpp
  src/searchers/first.cpp
  src/searchers/grid.cpp
  src/searchers/random.cpp
  src/searchers/sobol.cpp
  src/space/axis.cpp
  src/space/layout.cpp
  src/space/partial.cpp
  src/space/problems.cpp
  src/space/size.cpp
  src/space/sobol_sequence.cpp)
target_link_libraries(ratchet_search PUBLIC ratchet::values PRIVATE $<BUILD_INTERFACE:Boost::headers>)
