#pragma once

#include <optional>

#include "mirror/archive.hpp"
#include "mirror/collector.hpp"

namespace ratchet::mirror {

/// Joins a `Writer` to a folder and an address. One thread at a time may use it.
class Sender {
 public:
  Sender(const Address& address, const Place::Limits& limits, store::Folder head, Collector& collector);

  Archive& archive() { return archive_; }
  /// None until `begin` and `build_on` are done.
  std::optional<Term> term() const {
    return has_base_ ? std::optional(writer_.value().term()) : std::nullopt;
  }

  /// As for a `Writer`.
  History begin(const std::optional<Lineage>& lineage, std::uint64_t head_id);
  void build_on(History& history, std::optional<History::Choice> base);

  /// Publishes the folder as it is; or, if the last call failed, what that had collected. Returns the Unix
  /// time as of which the mirror now holds it.
  double publish(bool is_ending);
  bool is_settled() const { return writer_.value().is_settled(); }
  /// If the mirror has lost anything, this ends the term and returns false. The next sends that again.
  bool audit() { return has_base_ = writer_.value().is_intact(); }
  void prune() { writer_.value().prune(); }

 private:
  store::Folder head_;
  Collector& collector_;
  Archive archive_;
  std::optional<Writer> writer_;
  bool has_base_ = false;
  std::optional<Writer::Update> update_;
};

}  // namespace ratchet::mirror
