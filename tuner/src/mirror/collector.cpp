#include "mirror/collector.hpp"

#include <sys/stat.h>

#include <algorithm>

#include <fmt/format.h>

#include "mirror/outbox.hpp"
#include "mirror/pins.hpp"
#include "os/loop.hpp"
#include "os/scratch.hpp"
#include "store/file.hpp"
#include "store/queue_file.hpp"

namespace ratchet::mirror {
namespace {

namespace fs = std::filesystem;
using Kind = Item::Kind;

bool has_piece(const ManifestEntry& entry) {
  return entry.kind == ManifestEntry::Kind::file && entry.size > 0;
}

std::uint64_t size_of(const Item& item) {
  std::uint64_t size = 0;
  for (const Piece& piece : item.pieces) size += piece.size;
  return size;
}

std::string read_range(const os::File& file, std::uint64_t from, std::uint64_t to) {
  std::string bytes(to - from, '\0');
  bytes.resize(file.read_at(from, bytes.data(), bytes.size()));
  return bytes;
}

}  // namespace

/// The making of one state.
class Collector::Round {
 public:
  Round(Collector& collector, const Writer& writer, bool is_snapshot, const fs::path& outbox)
      : collector_(collector),
        before_(writer.inventory()),
        is_snapshot_(is_snapshot),
        pins_(outbox / "pins"),
        outbox_(outbox, writer.next()) {
    for (const auto& [path, item] : before_) {
      for (const Piece& piece : item.pieces) {
        if (item.kind == Kind::checkpoint && !is_sent_again(piece)) sent_[piece.hash] = piece;
      }
    }
  }

  Writer::Update collect() {
    const double time = os::unix_time();
    const fs::path& root = collector_.head_.root();
    if (store::is_head_folder(root) || before_.contains(store::kQueueFile)) {
      add_queue();
    } else {
      add_experiment("");
    }
    if (fs::exists(root / collector_.machines_))
      add_file(collector_.machines_, store::read_file(root / collector_.machines_));
    collector_.resting_ = std::move(resting_);
    return {std::move(after_), outbox_.objects(), is_snapshot_, time};
  }

 private:
  /// A snapshot packs the small pieces anew, so that the old packs can go.
  bool is_sent_again(const Piece& piece) const { return is_snapshot_ && piece.is_small(); }
  bool is_sent_again(const Item& item) const {
    return is_snapshot_ && (item.pieces.size() != 1 || item.pieces.front().is_small());
  }

  std::string key_of(const fs::path& path) const {
    return path.native().substr(collector_.head_.root().native().size() + 1);
  }

  const Item* earlier(const std::string& key) const {
    const auto found = before_.find(key);
    return found == before_.end() ? nullptr : &found->second;
  }

  void keep_all(const std::string& prefix) {
    for (auto item = before_.lower_bound(prefix); item != before_.end() && item->first.starts_with(prefix);
         ++item)
      after_.insert_or_assign(item->first, item->second);
  }

  void add_file(const std::string& key, const std::string& bytes) {
    const Item* old = earlier(key);
    const bool is_same =
        old != nullptr && !is_sent_again(*old) && old->pieces.at(0).hash == transfer::hash_of(bytes);
    if (!bytes.empty()) after_[key] = is_same ? *old : Item{Kind::file, {}, {outbox_.add(bytes)}};
  }

  // The queue is read first, since the head writes an entry's database before the entry. An entry that cannot
  // be read keeps what the mirror has of it, and holds up no other.
  void add_queue() {
    fs::create_directories(pins_);
    const fs::path& root = collector_.head_.root();
    if (!pin_file(root / store::kQueueFile, pins_ / store::kQueueFile))
      throw std::runtime_error((root / store::kQueueFile).string() + " is gone");
    add_file(store::kQueueFile, store::read_file(pins_ / store::kQueueFile));
    std::map<std::string, bool> has_ended;
    for (const store::Folder& experiment : store::experiments_in(root))
      has_ended[experiment.root().filename()] = true;
    for (const store::QueueEntry& entry : store::read_queue(pins_)) has_ended[entry.name] = entry.ended;
    for (const auto& [name, is_ended] : has_ended) {
      const std::string prefix = name + '/';
      try {
        add_experiment(prefix);
        collector_.unreadable_.erase(prefix);
      } catch (const std::runtime_error& error) {
        if (!is_ended) throw;
        keep_all(prefix);
        if (fs::exists(root / prefix) && collector_.unreadable_.insert(prefix).second)
          collector_.hooks_.warn(fmt::format("{} is not mirrored: {}", name, error.what()));
      }
    }
  }

  void add_experiment(const std::string& prefix) {
    const store::Folder folder(collector_.head_.root() / prefix);
    const std::shared_ptr<store::ChangeLog> log = collector_.log_for(folder);
    std::error_code absent;
    const FileTimes times{fs::last_write_time(folder.database(), absent),
                          fs::last_write_time(folder.database().concat("-wal"), absent)};
    const auto rest = collector_.resting_.find(prefix);
    if (!is_snapshot_ && rest != collector_.resting_.end() && rest->second == times && !log->has_store()) {
      resting_.insert(*rest);
      return keep_all(prefix);
    }

    store::ChangeLog::Taken taken;
    const auto reopen = [&] {
      std::optional<store::Reader> reader;
      store::ChangeLog::Taken more = log->take([&] { reader.emplace(folder); });
      std::ranges::move(more.changes, std::back_inserter(taken.changes));
      taken.has_store = more.has_store;
      return std::move(reader).value();
    };
    const auto is_new = [&](const core::CheckpointRecord& checkpoint) {
      const std::string key = key_of(folder.checkpoint(checkpoint.name));
      const Item* old = earlier(key);
      return (old == nullptr || old->version != version_of(checkpoint)) &&
             !collector_.damaged_.contains(key + version_of(checkpoint));
    };
    Moment moment = pin_moment(folder, reopen, is_new, pins_ / "checkpoints" / prefix);
    const bool follows_on = add_database(folder, moment.reader, taken.changes);
    moment.reader.for_each_checkpoint([&](const core::CheckpointRecord& checkpoint) {
      is_new(checkpoint) ? add_checkpoint(folder, moment, checkpoint)
                         : keep_checkpoint(folder, moment.reader, checkpoint);
    });
    for (std::int64_t id = 0, count = moment.reader.trial_count(); id < count; ++id) {
      add_log(folder.log(TrialId{id}), follows_on);
      add_log(folder.older_log(TrialId{id}), follows_on);
    }
    // File times are coarse, so a write could hide behind one that is recent.
    const bool is_old = std::ranges::max(times) < fs::file_time_type::clock::now() - std::chrono::seconds(2);
    if (!taken.has_store && is_old) resting_[prefix] = times;
  }

  /// Returns whether the mirror's database leads to this one by the changes.
  bool add_database(const store::Folder& folder, store::Reader& reader,
                    const std::vector<store::Changes>& changes) {
    const std::string key = key_of(folder.database());
    const Item* old = earlier(key);
    const std::string version = std::to_string(reader.stamp());
    std::string reached = old != nullptr && old->version != "0" ? old->version : "";
    std::vector<const store::Changes*> needed;
    for (const store::Changes& next : changes) {
      if (std::to_string(next.from) != reached) continue;
      needed.push_back(&next);
      reached = std::to_string(next.to);
    }
    const bool follows_on = reached == version;
    if (follows_on && !(is_snapshot_ && (!needed.empty() || is_sent_again(*old)))) {
      Item& item = after_[key] = {Kind::database, version, old->pieces};
      for (const store::Changes* next : needed) item.pieces.push_back(outbox_.add(next->bytes));
      return true;
    }
    const fs::path copy = pins_ / "database";
    reader.copy_to(copy);
    transfer::Hasher hasher;
    const std::uint64_t size = hasher.add_file(copy);
    const Hash hash = hasher.finish();
    const bool is_same = old != nullptr && old->pieces.size() == 1 && old->pieces.front().hash == hash;
    after_[key] = {
        Kind::database, version, {is_same ? old->pieces.front() : outbox_.add_file(copy, size, hash)}};
    return follows_on;
  }

  /// None unless the file is what its entry says. A large one is moved away.
  std::optional<Piece> piece_of(const fs::path& file, const ManifestEntry& entry) {
    if (const auto found = sent_.find(entry.hash); found != sent_.end()) return found->second;
    if (entry.size < kSmallPiece) {
      const std::string bytes = store::read_file(file);
      if (transfer::hash_of(bytes) != entry.hash) return std::nullopt;
      return sent_[entry.hash] = outbox_.add(bytes);
    }
    transfer::Hasher hasher;
    if (hasher.add_file(file); hasher.finish() != entry.hash) return std::nullopt;
    return sent_[entry.hash] = outbox_.add_file(file, entry.size, entry.hash);
  }

  void add_checkpoint(const store::Folder& folder, const Moment& moment,
                      const core::CheckpointRecord& checkpoint) {
    const std::string key = key_of(folder.checkpoint(checkpoint.name));
    Item item{Kind::checkpoint, version_of(checkpoint)};
    const auto pinned = moment.checkpoints.find(checkpoint.name);
    const auto add = [&](const ManifestEntry& entry) {
      const std::optional<Piece> piece =
          has_piece(entry) ? piece_of(pinned->second.folder / entry.path, entry) : std::nullopt;
      if (piece) item.pieces.push_back(*piece);
      return piece || !has_piece(entry);
    };
    if (pinned != moment.checkpoints.end() && std::ranges::all_of(*pinned->second.manifest, add)) {
      after_[key] = std::move(item);
      return;
    }
    collector_.damaged_.insert(key + item.version);
    collector_.hooks_.warn("the checkpoint " + key + " is missing or damaged here, so it is not mirrored");
  }

  // The files are not pinned. If one has gone, its old piece serves.
  void keep_checkpoint(const store::Folder& folder, store::Reader& reader,
                       const core::CheckpointRecord& checkpoint) {
    const fs::path path = folder.checkpoint(checkpoint.name);
    const Item* old = earlier(key_of(path));
    if (old == nullptr || old->version != version_of(checkpoint)) return;
    Item& item = after_[key_of(path)] = *old;
    if (!is_snapshot_) return;
    auto piece = item.pieces.begin();
    for (const ManifestEntry& entry : reader.manifest(checkpoint.name)) {
      if (!has_piece(entry) || piece == item.pieces.end()) continue;
      if (piece->is_small()) *piece = piece_of(path / entry.path, entry).value_or(*piece);
      ++piece;
    }
  }

  // A log only grows, until it is rotated. One that is gone stays in the mirror, unless the experiment has
  // been replaced.
  void add_log(const fs::path& path, bool follows_on) {
    const std::string key = key_of(path);
    const Item* old = earlier(key);
    const bool is_awaited = old != nullptr && collector_.hooks_.is_awaited(path);
    struct stat facts {};
    const bool is_here = !is_awaited && ::stat(path.c_str(), &facts) == 0 && facts.st_size > 0;
    const std::string version = fmt::format("{}.{}", os::nanoseconds(facts.st_mtim), facts.st_size);
    const bool is_same = old != nullptr && old->version == version && !is_sent_again(*old);
    const std::optional<store::File> file =
        is_here && !is_same ? store::File::if_present(path) : std::nullopt;
    if (!file) {
      if (old != nullptr && (is_here || is_awaited || follows_on)) after_[key] = *old;
      return;
    }
    Item item{Kind::log, version};
    if (old != nullptr && !old->pieces.empty() &&
        !(is_snapshot_ && (old->version != version || is_sent_again(*old)))) {
      const Piece& last = old->pieces.back();
      if (transfer::hash_of(read_range(*file, size_of(*old) - last.size, size_of(*old))) == last.hash)
        item.pieces = old->pieces;
    }
    if (file->size() > size_of(item))
      item.pieces.push_back(outbox_.add(read_range(*file, size_of(item), file->size())));
    after_[key] = std::move(item);
  }

  Collector& collector_;
  const Inventory& before_;
  bool is_snapshot_;
  fs::path pins_;
  Outbox outbox_;
  Inventory after_;
  std::map<Hash, Piece> sent_;  ///< the files of checkpoints that need not be sent again
  std::map<std::string, FileTimes> resting_;
};

std::shared_ptr<store::ChangeLog> Collector::log_for(const store::Folder& experiment) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<store::ChangeLog>& log = logs_[experiment.root()];
  if (!log) log = std::make_shared<store::ChangeLog>();
  return log;
}

Writer::Update Collector::collect(const Writer& writer, bool is_snapshot, const fs::path& outbox) {
  fs::remove_all(outbox);
  Writer::Update update = Round(*this, writer, is_snapshot, outbox).collect();
  os::remove_quietly(outbox / "pins");
  return update;
}

}  // namespace ratchet::mirror
