#include "dashboard/page.hpp"

#include <unistd.h>

#include <array>
#include <cstdint>

#include <fmt/format.h>

#include <ratchet/experiment.hpp>

#include "dashboard/assets.hpp"
#include "os/file.hpp"

namespace ratchet::dashboard {
namespace {

/// In JSON a `<` can only be inside a string, where it may be escaped. Without one, nothing ends the element.
std::string inert(std::string_view json) {
  std::string text;
  for (const char c : json) c == '<' ? text.append("\\u003c") : text.append(1, c);
  return text;
}

}  // namespace

void require_charts() {
  if (!assets::kCharts.empty()) return;
  throw InputError(
      "this Ratchet was built without Chart.js, which the dashboard needs; install it (libjs-chart.js on "
      "Debian and Ubuntu) or configure with -DRATCHET_CHART_JS=FILE, and build again");
}

std::string new_secret() {
  std::array<std::uint64_t, 2> bits{};
  if (::getentropy(bits.data(), sizeof bits) != 0) os::throw_errno("cannot draw the dashboard's token");
  return fmt::format("{:016x}{:016x}", bits[0], bits[1]);
}

Page make_page(std::string_view answers) {
  require_charts();
  const std::string nonce = new_secret();
  Page page;
  page.policy = fmt::format(
      "default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}'; img-src data:; connect-src {1}; "
      "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'",
      nonce, answers.empty() ? "'self'" : "'none'");
  page.html =
      fmt::format(fmt::runtime(assets::kMarkup), fmt::arg("policy", page.policy), fmt::arg("nonce", nonce),
                  fmt::arg("style", assets::kStyle), fmt::arg("answers", inert(answers)),
                  fmt::arg("charts", assets::kCharts), fmt::arg("script", assets::kScript));
  return page;
}

}  // namespace ratchet::dashboard
