find_package(Boost 1.71 REQUIRED CONFIG)
find_package(Eigen3 REQUIRED CONFIG)
find_path(MUPARSER_INCLUDE_DIR muParser.h REQUIRED DOC "The headers of muParser")
# By its versioned name, so that a project that links this library needs no development package of muParser.
find_library(MUPARSER_LIBRARY libmuparser.so.2 REQUIRED)
find_path(LBFGSPP_INCLUDE_DIR LBFGSB.h REQUIRED DOC "The headers of LBFGS++")

ratchet_library(
  search
  src/advice.cpp
  src/gp/fit.cpp
  src/gp/improvement.cpp
  src/gp/kernel.cpp
  src/gp/minimise.cpp
  src/gp/process.cpp
  src/gp/triangles.cpp
  src/gp/warp.cpp
  src/model/acquisition.cpp
  src/model/adviser.cpp
  src/model/contenders.cpp
  src/model/criteria_histories.cpp
  src/model/criterion_model.cpp
  src/model/features.cpp
  src/model/fronts.cpp
  src/model/gittins.cpp
  src/model/guide.cpp
  src/model/history.cpp
  src/model/hypervolume.cpp
  src/model/moves.cpp
  src/model/parzen.cpp
  src/model/prospects.cpp
  src/model/spacing.cpp
  src/model/surrogate.cpp
  src/model/tradeoff.cpp
  src/model/valleys.cpp
  src/repeats.cpp
  src/searcher.cpp
  src/searchers/bayes.cpp
  src/searchers/first.cpp
  src/searchers/grid.cpp
  src/searchers/learning.cpp
  src/searchers/random.cpp
  src/searchers/sobol.cpp
  src/searchers/tpe.cpp
  src/space/axis.cpp
  src/space/config_rules.cpp
  src/space/earlier_values.cpp
  src/space/expression.cpp
  src/space/layout.cpp
  src/space/partial.cpp
  src/space/problems.cpp
  src/space/size.cpp
  src/space/sobol_sequence.cpp
  src/space/words.cpp)
target_link_libraries(ratchet_search PUBLIC ratchet::values PRIVATE ${MUPARSER_LIBRARY} $<BUILD_INTERFACE:Boost::headers>
                                                                    $<BUILD_INTERFACE:Eigen3::Eigen>)
target_include_directories(ratchet_search SYSTEM PRIVATE ${LBFGSPP_INCLUDE_DIR} ${MUPARSER_INCLUDE_DIR})
# See src/gp/lanes.hpp.
set_source_files_properties(src/gp/kernel.cpp src/gp/triangles.cpp PROPERTIES COMPILE_OPTIONS
                            "-O3;-ffp-contract=off;-fno-math-errno;-fno-trapping-math")
