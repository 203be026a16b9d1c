#pragma once

#include <string_view>

// The files of page/, and Chart.js. embed.cmake writes their definitions.
namespace ratchet::dashboard::assets {

extern const std::string_view kMarkup;
extern const std::string_view kStyle;
extern const std::string_view kScript;
extern const std::string_view kCharts;  ///< empty if the build found no Chart.js

}  // namespace ratchet::dashboard::assets
