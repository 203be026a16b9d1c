// Heads that lose their disks, freeze and overlap, on one mirror whose calls fail or take effect late.
#include <algorithm>
#include <list>
#include <utility>

#include <fmt/format.h>

#include "mirror/writer.hpp"
#include "simulation/dice.hpp"
#include "simulation/run.hpp"

namespace ratchet::simulation {
namespace {

using namespace mirror;

[[noreturn]] void broken(const std::string& how) {
  throw std::logic_error("The head's disk may go too: " + how);
}

struct Killed {};

/// What the mirror holds. As a `Storage` it never fails.
struct Bucket final : Storage {
  std::set<Claim> claims() override { return all_claims; }
  std::set<StateId> states() override {
    std::set<StateId> ids;
    for (const auto& [id, record] : records) ids.insert(id);
    return ids;
  }
  std::map<ObjectId, std::uint64_t> objects() override { return sizes; }
  std::map<StateId, Record> read(const std::set<StateId>& ids) override {
    std::map<StateId, Record> found = records;
    std::erase_if(found, [&](const auto& entry) { return !ids.contains(entry.first); });
    return found;
  }
  void write(const Claim& claim) override { all_claims.insert(claim); }
  void write(const StateId& id, const Record& record) override {
    const auto is_takeover = [&](const Claim& claim) {
      return claim.term > id.term && claim.after && *claim.after < id;
    };
    if (records.emplace(id, record).second && std::ranges::any_of(all_claims, is_takeover))
      too_late.insert(id);
  }
  void send(const std::vector<ObjectId>& ids) override {
    for (const ObjectId& id : ids) sizes[id] = kEverySize;
  }
  void remove(const std::set<StateId>& states, const std::set<ObjectId>& objects) override {
    for (const StateId& id : states) records.erase(id);
    for (const ObjectId& id : objects) sizes.erase(id);
  }

  static constexpr std::uint64_t kEverySize = 1 << 20;
  std::set<Claim> all_claims;
  std::map<StateId, Record> records;
  std::map<ObjectId, std::uint64_t> sizes;
  std::set<StateId> too_late;  ///< written after a takeover
};

class MirrorRun {
 public:
  MirrorRun(std::uint64_t seed, bool traced, Verdict& verdict)
      : dice_(seed ^ 0x3177), traced_(traced), verdict_(verdict), harshness_(dice_.spread(0.01, 0.25)) {}

  void play() {
    for (std::int64_t left = dice_.between(5, 40); left > 0; --left) act();
    harshness_ = 0;
    while (!late_.empty()) land();
    Head& last = heads_.emplace_back(*this, disks_.emplace_back());
    for (int round = 0; round < 6; ++round) step(last, round < 3);
    if (!last.is_alive || !last.writer.is_settled()) broken("a new head cannot go on");
    check_garbage(last);
    check_damage();
  }

 private:
  /// One commit of a database. Each has one before it, so they form a tree.
  struct Commit {
    std::size_t parent = 0;
    std::set<std::size_t> checkpoints;  ///< by the commits that made them
  };

  struct Disk {
    std::optional<std::size_t> commit;  ///< none while it has no database
    std::optional<Lineage> lineage;
    bool is_in_use = false;
  };

  /// It is its own way to the mirror, on which anything may happen around each call.
  struct Head final : Storage {
    Head(MirrorRun& its_run, Disk& its_disk)
        : run(its_run), disk(its_disk), writer(*this, [this](const Lineage& now) { disk.lineage = now; }) {
      disk.is_in_use = true;
    }

    std::set<Claim> claims() override {
      return run.look([&] { return run.bucket_.claims(); });
    }
    std::set<StateId> states() override {
      return run.look([&] { return run.bucket_.states(); });
    }
    std::map<ObjectId, std::uint64_t> objects() override {
      return run.look([&] { return run.bucket_.objects(); });
    }
    std::map<StateId, Record> read(const std::set<StateId>& ids) override {
      return run.look([&] { return run.bucket_.read(ids); });
    }
    void write(const Claim& claim) override {
      run.change([this, claim] { run.bucket_.write(claim); });
    }
    void write(const StateId& id, const Record& record) override {
      run.change([this, id, record] { run.bucket_.write(id, record); });
    }
    void send(const std::vector<ObjectId>& ids) override {
      for (const ObjectId& id : ids) run.change([this, id] { run.bucket_.send({id}); });
    }
    void remove(const std::set<StateId>& states, const std::set<ObjectId>& objects) override {
      run.change([this, objects] { run.bucket_.remove({}, objects); });
      run.change([this, states] { run.bucket_.remove(states, {}); });
    }

    MirrorRun& run;
    Disk& disk;
    Writer writer;
    std::optional<Writer::Update> update;
    bool has_begun = false;
    bool is_alive = true;
    bool is_in_call = false;
  };

  void trace(const std::string& text) const {
    if (traced_) fmt::print("mirror: {}\n", text);
  }

  bool strikes(double share) {
    const bool does = dice_.chance(harshness_ * share);
    verdict_.faults += does ? 1 : 0;
    return does;
  }

  /// The calling head stands still, as if frozen, while others act.
  void pause() {
    ++verdict_.events;
    if (depth_ < 3 && strikes(0.4)) {
      ++depth_;
      for (std::int64_t left = dice_.between(1, 5); left > 0; --left) act();
      --depth_;
    }
    if (strikes(0.05)) throw Killed();
  }

  template <class Look>
  std::invoke_result_t<Look> look(const Look& at) {
    pause();
    if (strikes(0.2)) throw std::runtime_error("unreachable");
    auto seen = at();
    pause();
    return seen;
  }

  void change(std::function<void()> effect) {
    pause();
    const bool fails = strikes(0.5);
    if (!fails || dice_.chance(0.3)) {
      effect();
      check_newest();
    } else if (dice_.chance(0.6)) {
      late_.push_back(std::move(effect));
    }
    if (fails) throw std::runtime_error("timed out");
    pause();
  }

  void land() {
    const auto next = late_.begin() + dice_.between(0, std::ssize(late_) - 1);
    (*next)();
    late_.erase(next);
    check_newest();
  }

  void act() {
    if (!late_.empty() && dice_.chance(0.2)) return land();
    std::vector<Head*> ready;
    for (Head& head : heads_) {
      if (head.is_alive && !head.is_in_call) ready.push_back(&head);
    }
    if (!ready.empty() && dice_.chance(0.85))
      return step(*ready[static_cast<std::size_t>(dice_.between(0, std::ssize(ready) - 1))],
                  dice_.chance(0.8));
    const auto old =
        std::ranges::find_if(disks_, [&](const Disk& disk) { return !disk.is_in_use && dice_.chance(0.4); });
    step(heads_.emplace_back(*this, old != disks_.end() ? *old : disks_.emplace_back()), false);
  }

  void step(Head& head, bool trains) {
    head.is_in_call = true;
    try {
      if (!head.has_begun) begin(head);
      if (trains) train(head.disk);
      publish(head);
      if (dice_.chance(0.3)) require_highest(head.writer.term(), head);
    } catch (const Refused&) {
      head.is_alive = false;
    } catch (const Killed&) {
      head.is_alive = false;
    } catch (const std::runtime_error&) {
      head.is_alive = head.disk.commit.has_value();
    }
    head.is_in_call = false;
    head.disk.is_in_use = head.is_alive;
  }

  void begin(Head& head) {
    Disk& disk = head.disk;
    History history = head.writer.begin(disk.commit ? disk.lineage : std::nullopt, dice_.bits(), 0);
    std::optional<History::Choice> state = history.choose();
    const bool is_highest = bucket_.all_claims.rbegin()->term == head.writer.term();
    trace(fmt::format("term {} begins {}", head.writer.term().number,
                      disk.commit ? "on an old disk" : "on a new disk"));
    if (!disk.commit && !is_highest) throw Killed();  // What it would restore may have been pruned.
    if (!disk.commit) disk.commit = state ? commit_of(*state) : 0;
    if (is_highest && !descends(*disk.commit, safe_))
      broken("a head goes on without results that were mirrored");
    head.writer.build_on(history, std::move(state));
    head.has_begun = true;
  }

  void train(Disk& disk) {
    Commit next{disk.commit.value(), commits_[disk.commit.value()].checkpoints};
    if (dice_.chance(0.7)) next.checkpoints.insert(commits_.size());
    if (next.checkpoints.size() > 2)
      next.checkpoints.erase(std::next(next.checkpoints.begin(), dice_.between(0, 1)));
    disk.commit = commits_.size();
    commits_.push_back(std::move(next));
  }

  /// A database's piece leads from the commit `hash.high` to `hash.low`.
  Writer::Update collect(const Head& head) {
    const Inventory& before = head.writer.inventory();
    Writer::Update update{.is_snapshot =
                              head.writer.is_snapshot_due(false) || (harshness_ > 0 && dice_.chance(0.2))};
    const auto new_piece = [&](std::uint64_t from, std::uint64_t to) {
      return Piece{update.objects.emplace_back(ObjectId{head.writer.next(), std::ssize(update.objects)}),
                   0,
                   Bucket::kEverySize / 8,
                   {from, to}};
    };
    const std::size_t commit = head.disk.commit.value();
    Item& database = update.inventory["database"] =
        update.is_snapshot ? Item{Item::Kind::database} : before.at("database");
    const std::uint64_t reached = database.pieces.empty() ? 0 : database.pieces.back().hash.low;
    if (database.pieces.empty() || reached != commit) database.pieces.push_back(new_piece(reached, commit));
    for (const std::size_t checkpoint : commits_[commit].checkpoints) {
      const std::string path = std::to_string(checkpoint);
      update.inventory[path] = before.contains(path)
                                   ? before.at(path)
                                   : Item{Item::Kind::checkpoint, {}, {new_piece(0, checkpoint)}};
    }
    return update;
  }

  void publish(Head& head) {
    if (!head.update) head.update = collect(head);
    const StateId id = head.writer.next();
    head.writer.publish(*head.update);
    const std::size_t commit =
        std::exchange(head.update, std::nullopt).value().inventory.at("database").pieces.back().hash.low;
    trace(fmt::format("term {} has state {}, commit {}", id.term.number, id.number, commit));
    if (bucket_.all_claims.rbegin()->term == id.term) safe_ = commit;
    head.writer.prune();
  }

  bool descends(std::size_t commit, std::size_t ancestor) const {
    while (commit > ancestor) commit = commits_[commit].parent;
    return commit == ancestor;
  }

  std::size_t commit_of(const History::Choice& state) const {
    if (bucket_.too_late.contains(state.id)) broken("what an old head wrote after the takeover is read");
    std::size_t commit = 0;
    for (const Piece& piece : state.inventory.at("database").pieces) {
      if (piece.hash.high != commit || !descends(piece.hash.low, commit)) broken("two histories are mixed");
      commit = piece.hash.low;
    }
    for (const std::size_t checkpoint : commits_[commit].checkpoints) {
      const auto item = state.inventory.find(std::to_string(checkpoint));
      if (item == state.inventory.end() || item->second.pieces.at(0).hash.low != checkpoint)
        broken("a state lacks a checkpoint that it names");
    }
    return commit;
  }

  /// The disk may go at any moment.
  void check_newest() {
    History history(bucket_);
    const std::optional<History::Choice> state = history.choose();
    if ((state ? std::optional(state->id) : std::nullopt) != history.survey().newest())
      broken("the newest state is not whole");
    if (!descends(state ? commit_of(*state) : 0, safe_)) broken("results that were mirrored are lost");
  }

  void check_garbage(const Head& head) {
    std::set<ObjectId> needed;
    std::int64_t snapshots = 0;
    for (const auto& [id, record] : bucket_.records) {
      snapshots += record.previous ? 0 : 1;
      if (!record.changes.contains("database")) continue;
      for (const Piece& piece : record.changes.at("database").item.pieces) needed.insert(piece.object);
    }
    for (const auto& [path, item] : head.writer.inventory()) needed.insert(item.pieces.front().object);
    if (snapshots > 2 || needed.size() != bucket_.sizes.size()) broken("old objects are not pruned");
  }

  /// After a second snapshot, no one record or object is needed to go on.
  void check_damage() {
    Head& head = heads_.back();
    head.update = collect(head);
    head.update->is_snapshot = true;
    const ObjectId copy{head.writer.next(), std::ssize(head.update->objects)};
    head.update->objects.push_back(copy);
    head.update->inventory["database"].pieces = {{copy, 0, 1, {0, head.disk.commit.value()}}};
    publish(head);
    if (dice_.chance(0.5)) {
      bucket_.records.erase(
          std::next(bucket_.records.begin(), dice_.between(0, std::ssize(bucket_.records) - 1)));
    } else {
      bucket_.sizes.erase(copy);
    }
    const std::optional<History::Choice> state = History(bucket_).choose();
    if (!state || commit_of(*state) != safe_) broken("one damaged object costs the whole mirror");
  }

  Dice dice_;
  bool traced_;
  Verdict& verdict_;
  double harshness_;
  Bucket bucket_;
  std::vector<std::function<void()>> late_;
  std::vector<Commit> commits_{1};
  std::list<Disk> disks_;
  std::list<Head> heads_;
  std::size_t safe_ = 0;  ///< the newest commit that was mirrored before any higher term began
  int depth_ = 0;
};

}  // namespace

void run_mirror(std::uint64_t seed, bool traced, Verdict& verdict) {
  MirrorRun(seed, traced, verdict).play();
}

}  // namespace ratchet::simulation
