#pragma once

#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

#include "mirror/records.hpp"
#include "os/file.hpp"

namespace ratchet::mirror {

/// Makes the objects of one state, in the folder from which an `Archive` sends them.
class Outbox {
 public:
  Outbox(std::filesystem::path folder, const StateId& state);

  Piece add(std::string_view bytes);
  /// A large file is moved in, and a small one is packed.
  Piece add_file(const std::filesystem::path& path, std::uint64_t size, const Hash& hash);

  const std::vector<ObjectId>& objects() const { return objects_; }

 private:
  std::filesystem::path new_object();

  std::filesystem::path folder_;
  StateId state_;
  std::vector<ObjectId> objects_;
  std::optional<os::File> pack_;
  ObjectId pack_id_;
  std::uint64_t pack_size_ = 0;
};

}  // namespace ratchet::mirror
