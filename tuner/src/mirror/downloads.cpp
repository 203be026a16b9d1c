#include "mirror/downloads.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <set>

#include "store/change_log.hpp"
#include "store/file.hpp"
#include "transfer/folder_writer.hpp"

namespace ratchet::mirror {

namespace fs = std::filesystem;

Downloads::Downloads(Archive& archive, const std::vector<const Item*>& items, const fs::path& parent)
    : scratch_(parent) {
  std::set<std::string> names;
  for (const Item* item : items) {
    for (const Piece& piece : item->pieces) names.insert(name_of(piece.object));
  }
  archive.place().download({names.begin(), names.end()}, scratch_.path());
}

void Downloads::read(const Piece& piece, const std::function<void(std::string_view)>& take) const {
  const std::optional<store::File> object = store::File::if_present(scratch_.path() / name_of(piece.object));
  if (!object) throw DamagedPiece(piece);
  transfer::Hasher hasher;
  std::string buffer;
  for (std::uint64_t done = 0; done < piece.size; done += buffer.size()) {
    buffer.resize(std::min<std::uint64_t>(piece.size - done, transfer::kChunkBytes));
    if (object->read_at(piece.offset + done, buffer.data(), buffer.size()) < buffer.size())
      throw DamagedPiece(piece);
    hasher.add(buffer);
    take(buffer);
  }
  if (hasher.finish() != piece.hash) throw DamagedPiece(piece);
}

void Downloads::write(const std::vector<Piece>& pieces, const fs::path& to) const {
  os::File file(to, O_WRONLY | O_CREAT | O_EXCL);
  for (const Piece& piece : pieces) read(piece, [&](std::string_view bytes) { file.write(bytes); });
}

fs::path Downloads::make_file(const Item& item) {
  fs::path path = new_name();
  write(item.pieces, path);
  return path;
}

fs::path Downloads::make_database(const Item& item) {
  fs::path path = new_name();
  write({item.pieces.at(0)}, path);
  store::ChangeApplier applier(path);
  for (const Piece& piece : std::span(item.pieces).subspan(1)) {
    std::string changes;
    read(piece, [&](std::string_view bytes) { changes += bytes; });
    if (!applier.apply(std::move(changes))) throw DamagedPiece(piece);
  }
  return path;
}

fs::path Downloads::make_checkpoint(const Item& item, const Manifest& manifest) {
  fs::path path = new_name();
  fs::create_directory(path);
  std::size_t next = 0;
  for (const ManifestEntry& entry : manifest) {
    if (transfer::create_unless_file(path, entry)) continue;
    write(entry.size == 0 ? std::vector<Piece>() : std::vector{item.pieces.at(next++)}, path / entry.path);
  }
  transfer::set_modes_and_times(path, manifest);
  return path;
}

void Downloads::sync() const {
  if (::syncfs(os::File(scratch_.path(), O_RDONLY).descriptor()) != 0)
    os::throw_errno("cannot sync " + scratch_.path().string());
}

}  // namespace ratchet::mirror
