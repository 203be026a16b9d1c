#pragma once

#include <map>
#include <set>
#include <vector>

#include "mirror/records.hpp"

namespace ratchet::mirror {

/// All that `History` and `Writer` ask of the world. The calls block. A call that throws may have had its
/// effect in part, or have it later; what a call has done once it returns, every later call sees.
class Storage {
 public:
  virtual ~Storage() = default;

  virtual std::set<Claim> claims() = 0;
  virtual std::set<StateId> states() = 0;
  /// With their sizes.
  virtual std::map<ObjectId, std::uint64_t> objects() = 0;
  /// It leaves out those that are missing or damaged.
  virtual std::map<StateId, Record> read(const std::set<StateId>& states) = 0;

  virtual void write(const Claim& claim) = 0;
  virtual void write(const StateId& id, const Record& record) = 0;
  /// The objects have been made ready by whoever collected the state.
  virtual void send(const std::vector<ObjectId>& objects) = 0;
  virtual void remove(const std::set<StateId>& states, const std::set<ObjectId>& objects) = 0;
};

}  // namespace ratchet::mirror
