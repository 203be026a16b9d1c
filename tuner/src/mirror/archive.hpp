#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "mirror/place.hpp"
#include "mirror/storage.hpp"

namespace ratchet::mirror {

std::string name_of(const StateId& state);
std::string name_of(const ObjectId& object);

/// A mirror's claims, records and objects as the files of a `Place`.
class Archive final : public Storage {
 public:
  /// `folder` is for files on their way, and is made when it is needed. The objects to `send` are in it,
  /// under their names.
  Archive(const Address& address, const Place::Limits& limits, std::filesystem::path folder)
      : address_(address), place_(place_at(address, limits)), folder_(std::move(folder)) {}

  const Address& address() const { return address_; }
  Place& place() { return *place_; }
  /// Returns whether anything is there. Throws InputError if that is no mirror.
  bool require_mirror();

  std::set<Claim> claims() override;
  std::set<StateId> states() override;
  std::map<ObjectId, std::uint64_t> objects() override;
  /// Throws InputError if a record is of a newer format.
  std::map<StateId, Record> read(const std::set<StateId>& states) override;
  void write(const Claim& claim) override;
  void write(const StateId& id, const Record& record) override;
  void send(const std::vector<ObjectId>& objects) override;
  void remove(const std::set<StateId>& states, const std::set<ObjectId>& objects) override;

 private:
  void put(const std::string& name, const std::string& bytes);

  Address address_;
  std::unique_ptr<Place> place_;
  std::filesystem::path folder_;
};

/// Whether this is a URL, or the path of a mirror or of one of its entries.
bool names_mirror(const std::filesystem::path& path);

}  // namespace ratchet::mirror
