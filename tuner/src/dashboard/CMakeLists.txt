find_package(Boost 1.81 REQUIRED CONFIG)
find_package(Threads REQUIRED)
find_file(
  RATCHET_CHART_JS
  NAMES chart.umd.min.js chart.umd.js chart.min.js
  PATHS /usr/share /usr/local/share
  PATH_SUFFIXES javascript/chart.js
  DOC "Chart.js 3.9 or later as one script, for the dashboard")
set(charts "")
if(RATCHET_CHART_JS)
  set(charts ${RATCHET_CHART_JS})
else()
  message(STATUS "Ratchet will have no dashboard, since Chart.js is missing; RATCHET_CHART_JS can name a copy")
endif()

# The scripts become one module, in this order.
set(scripts
    dom.js
    format.js
    address.js
    query.js
    data.js
    controls.js
    scales.js
    charts.js
    table.js
    cards.js
    curves.js
    progress.js
    lanes.js
    timeline.js
    filter.js
    parallel.js
    parameters.js
    trials.js
    trial.js
    chosen.js
    front.js
    repeats.js
    workers.js
    history.js
    overview.js
    queue.js
    comparison.js
    main.js)
set(styles theme.css layout.css plots.css)
list(TRANSFORM scripts PREPEND page/)
list(TRANSFORM styles PREPEND page/)
set(assets ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp)
add_custom_command(
  OUTPUT ${assets}
  COMMAND ${CMAKE_COMMAND} -DOUT=${assets} -DMARKUP=page/page.html "-DSTYLE=${styles}" "-DSCRIPT=${scripts}"
          -DCHARTS=${charts} -P embed.cmake
  DEPENDS embed.cmake page/page.html ${styles} ${scripts} ${charts}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  VERBATIM)
set_source_files_properties(${assets} PROPERTIES COMPILE_OPTIONS -w)

ratchet_library(
  dashboard
  address_memory.cpp
  archive.cpp
  curves.cpp
  export.cpp
  history.cpp
  http.cpp
  importance.cpp
  model_download.cpp
  page.cpp
  picks.cpp
  routes.cpp
  server.cpp
  summary.cpp
  table_query.cpp
  time_axis.cpp
  timeline.cpp
  trial_table.cpp
  trials.cpp
  ${assets})
target_link_libraries(
  ratchet_dashboard
  PUBLIC ratchet::report
  PRIVATE ratchet::control ratchet::transfer ratchet::url fmt::fmt Threads::Threads $<BUILD_INTERFACE:Boost::headers>)
