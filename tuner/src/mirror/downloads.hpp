#pragma once

#include <filesystem>
#include <stdexcept>
#include <vector>

#include "mirror/archive.hpp"
#include "os/scratch.hpp"

namespace ratchet::mirror {

/// A piece is not in its object, or not what was written.
class DamagedPiece : public std::runtime_error {
 public:
  explicit DamagedPiece(const Piece& bad)
      : std::runtime_error(name_of(bad.object) + " is missing or damaged"), piece(bad) {}

  Piece piece;
};

/// The objects of some items, fetched into a folder that goes with this object.
class Downloads {
 public:
  Downloads(Archive& archive, const std::vector<const Item*>& items, const std::filesystem::path& parent);

  /// Each of these returns a new file or folder, which the caller may move away. They throw DamagedPiece.
  std::filesystem::path make_file(const Item& item);
  std::filesystem::path make_database(const Item& item);
  std::filesystem::path make_checkpoint(const Item& item, const Manifest& manifest);

  /// Has all that was made so far reach the disk.
  void sync() const;

 private:
  std::filesystem::path new_name() { return scratch_.path() / std::to_string(++names_); }
  void read(const Piece& piece, const std::function<void(std::string_view)>& take) const;
  void write(const std::vector<Piece>& pieces, const std::filesystem::path& to) const;

  os::Scratch scratch_;
  int names_ = 0;
};

}  // namespace ratchet::mirror
