# How every target of this project is declared.

# A static library does not wait for those that it links, so generating its sources builds nothing else.
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)

function(ratchet_defaults target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
                                           $<$<BOOL:${RATCHET_WERROR}>:-Werror>)
endfunction()

# ratchet_library(NAME sources...) makes the static library ratchet_NAME, also called ratchet::NAME.
function(ratchet_library name)
  add_library(ratchet_${name} STATIC ${ARGN})
  add_library(ratchet::${name} ALIAS ratchet_${name})
  ratchet_defaults(ratchet_${name})
  set_target_properties(ratchet_${name} PROPERTIES EXPORT_NAME ${name} POSITION_INDEPENDENT_CODE ON)
  target_include_directories(ratchet_${name} PRIVATE src)
  if(IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/include)
    target_include_directories(ratchet_${name} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  endif()
endfunction()

# Code that runs once in a while is built for size: every worker is sent the executable, and holds it in memory.
function(ratchet_build_for_size)
  foreach(target IN LISTS ARGN)
    target_compile_options(ratchet_${target} PRIVATE $<$<CONFIG:Release>:-Os>)
  endforeach()
endfunction()
