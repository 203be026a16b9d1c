#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "scaling/catalogue.hpp"

namespace ratchet::scaling {

/// A worker type in one of its zones.
struct Source {
  std::string type;
  std::string zone;

  friend auto operator<=>(const Source&, const Source&) = default;
};

/// The pause after a failure doubles from a second.
struct Backoff {
  static constexpr Seconds kLongest = 300;

  int failures = 0;
  Seconds failed_at = -kForever;
  Seconds until = -kForever;

  void fail(Seconds now, Seconds longest = kLongest);
};

/// Remembers how each source has answered, and chooses the one to ask next.
class Sources {
 public:
  /// One request for a worker.
  struct Request {
    Source source;
    bool spot = false;
    Seconds asked_at = 0;
  };

  /// `reason` is empty if nothing waited for that worker.
  void on_failed(const Request& request, Seconds now, std::string reason);
  /// The engine has no room for it yet, but has not refused.
  void on_queued(const Request& request, Seconds now);
  void on_joined(const Request& request, Seconds now);
  /// Its machine was taken away soon after it had joined, or has outlived that time. After two such losses in
  /// a row a source is shunned for a while: it is asked only when no other can be.
  void on_short_life(const Request& request, Seconds now);
  void on_long_life(const Request& request);
  /// No worker is being sought. The next search begins again with the cheapest source.
  void end_search(Seconds now) { search_began_at_ = now; }
  /// Nothing lacks a spot worker any more.
  void end_drought() { drought_began_at_ = kForever; }

  /// The first of these types' zones that has not failed in this search, or else the one that failed longest
  /// ago. None if all are pausing.
  std::optional<Source> choose(const std::vector<const WorkerType*>& types, Seconds now,
                               const Source* except = nullptr) const;

  int failures(const Source& source) const;
  bool is_shunned(const Source& source, Seconds now) const;
  bool shuns_any(Seconds now) const;
  /// Since when every request for a spot worker has failed; kForever if the last one was met.
  Seconds drought_began_at() const { return drought_began_at_; }
  Seconds spot_failed_at() const { return spot_failed_at_; }
  Seconds spot_joined_at() const { return spot_joined_at_; }
  /// The reasons of those that have failed since a worker last joined.
  std::string problem() const;
  bool is_pausing(Seconds now) const;

 private:
  struct History {
    Backoff backoff;
    std::string reason;
    int short_lives = 0;
    Seconds shunned_until = -kForever;
  };

  std::map<Source, History> histories_;
  Seconds search_began_at_ = -kForever;
  Seconds drought_began_at_ = kForever;
  Seconds spot_failed_at_ = -kForever;
  Seconds spot_joined_at_ = -kForever;
};

}  // namespace ratchet::scaling
