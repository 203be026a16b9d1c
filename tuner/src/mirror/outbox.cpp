#include "mirror/outbox.hpp"

#include <fcntl.h>

#include "mirror/archive.hpp"
#include "store/file.hpp"
#include "transfer/hasher.hpp"

namespace ratchet::mirror {
namespace {

namespace fs = std::filesystem;

/// A whole pack is fetched for any piece of it.
constexpr std::uint64_t kLargestPack = 8 << 20;

}  // namespace

Outbox::Outbox(fs::path folder, const StateId& state) : folder_(std::move(folder)), state_(state) {}

fs::path Outbox::new_object() {
  fs::path path = folder_ / name_of(objects_.emplace_back(ObjectId{state_, std::ssize(objects_)}));
  fs::create_directories(path.parent_path());
  return path;
}

Piece Outbox::add(std::string_view bytes) {
  Piece piece{.size = bytes.size(), .hash = transfer::hash_of(bytes)};
  if (!piece.is_small()) {
    store::write_file(new_object(), bytes);
    piece.object = objects_.back();
    return piece;
  }
  if (!pack_ || pack_size_ >= kLargestPack) {
    pack_.emplace(new_object(), O_WRONLY | O_CREAT | O_TRUNC);
    pack_id_ = objects_.back();
    pack_size_ = 0;
  }
  pack_->write(bytes);
  piece.object = pack_id_;
  piece.offset = std::exchange(pack_size_, pack_size_ + bytes.size());
  return piece;
}

Piece Outbox::add_file(const fs::path& path, std::uint64_t size, const Hash& hash) {
  if (size < kSmallPiece) return add(store::read_file(path));
  fs::rename(path, new_object());
  return {objects_.back(), 0, size, hash};
}

}  // namespace ratchet::mirror
