#include "scaling/sources.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

namespace ratchet::scaling {

void Backoff::fail(Seconds now, Seconds longest) {
  failed_at = now;
  until = now + std::min(std::exp2(failures++), longest);
}

void Sources::on_failed(const Request& request, Seconds now, std::string reason) {
  History& history = histories_[request.source];
  history.reason = std::move(reason);
  // A quick refusal costs nothing, and spot capacity comes back unannounced. A slow failure was paid for.
  const Seconds longest =
      request.spot ? std::clamp(20 * (now - request.asked_at), 60.0, Backoff::kLongest) : Backoff::kLongest;
  // Requests that went out together fail together, and count once.
  if (request.asked_at > history.backoff.failed_at) history.backoff.fail(now, longest);
  on_queued(request, now);
}

void Sources::on_queued(const Request& request, Seconds now) {
  if (!request.spot) return;
  spot_failed_at_ = now;
  drought_began_at_ = std::min(drought_began_at_, now);
}

void Sources::on_joined(const Request& request, Seconds now) {
  for (auto& [source, history] : histories_) history.reason.clear();
  Backoff& backoff = histories_[request.source].backoff;
  backoff = {};
  if (!request.spot || is_shunned(request.source, now)) return;
  spot_joined_at_ = now;
  if (request.asked_at >= spot_failed_at_) end_drought();
}

void Sources::on_short_life(const Request& request, Seconds now) {
  constexpr Seconds kShunned = 600;
  History& history = histories_[request.source];
  if (++history.short_lives < 2) return;
  history.shunned_until = now + kShunned;
  on_queued(request, now);
}

void Sources::on_long_life(const Request& request) {
  History& history = histories_[request.source];
  history.short_lives = 0;
  history.shunned_until = -kForever;
}

bool Sources::is_shunned(const Source& source, Seconds now) const {
  const auto known = histories_.find(source);
  return known != histories_.end() && now < known->second.shunned_until;
}

bool Sources::shuns_any(Seconds now) const {
  return std::ranges::any_of(histories_, [&](const auto& entry) { return now < entry.second.shunned_until; });
}

std::optional<Source> Sources::choose(const std::vector<const WorkerType*>& types, Seconds now,
                                      const Source* except) const {
  std::optional<Source> chosen;
  Seconds oldest = kForever;
  for (const WorkerType* type : types) {
    for (const std::string& zone : type->zones) {
      Source source{type->name, zone};
      const auto known = histories_.find(source);
      const Backoff backoff = known == histories_.end() ? Backoff() : known->second.backoff;
      if (now < backoff.until || (except != nullptr && source == *except)) continue;
      const bool is_last_resort = is_shunned(source, now);
      if (!is_last_resort && (backoff.failures == 0 || backoff.failed_at < search_began_at_)) return source;
      const Seconds failed_at = is_last_resort ? known->second.shunned_until : backoff.failed_at;
      if (failed_at >= oldest) continue;
      oldest = failed_at;
      chosen = std::move(source);
    }
  }
  return chosen;
}

int Sources::failures(const Source& source) const {
  const auto known = histories_.find(source);
  return known == histories_.end() ? 0 : known->second.backoff.failures;
}

std::string Sources::problem() const {
  constexpr int kMostShown = 4;
  std::string text;
  int shown = 0;
  for (const auto& [source, history] : histories_) {
    if (history.reason.empty() || ++shown > kMostShown) continue;
    const std::string label =
        source.type + (source.type.empty() || source.zone.empty() ? "" : " in ") + source.zone;
    text +=
        fmt::format("{}{}{}{}", text.empty() ? "" : "; ", label, label.empty() ? "" : ": ", history.reason);
  }
  return text;
}

bool Sources::is_pausing(Seconds now) const {
  return std::ranges::any_of(histories_, [&](const auto& entry) {
    return !entry.second.reason.empty() && now < entry.second.backoff.until;
  });
}

}  // namespace ratchet::scaling
