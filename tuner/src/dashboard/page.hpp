#pragma once

#include <string>
#include <string_view>

namespace ratchet::dashboard {

/// Throws InputError, saying what to install, if this build has no Chart.js.
void require_charts();

/// 128 random bits, in hexadecimal.
std::string new_secret();

/// The whole dashboard in one document.
struct Page {
  std::string html;
  std::string policy;  ///< its Content-Security-Policy, which `html` states too
};

/// `answers` is a JSON object that holds the answer to each request. Without it the page asks its server.
Page make_page(std::string_view answers = {});

}  // namespace ratchet::dashboard
