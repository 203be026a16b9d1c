#include "mirror/mirror.hpp"

#include <condition_variable>
#include <thread>

#include <fmt/format.h>

#include <ratchet/experiment.hpp>

#include "job/url.hpp"
#include "mirror/health.hpp"
#include "mirror/lineage_file.hpp"
#include "mirror/restore.hpp"
#include "mirror/sender.hpp"
#include "os/machine.hpp"
#include "os/scratch.hpp"
#include "os/signals_blocked.hpp"
#include "store/lock.hpp"
#include "store/queue_file.hpp"

namespace ratchet::mirror {
namespace {

namespace fs = std::filesystem;
using Task = Health::Task;

/// Between the beginnings of two states, and between two looks for another head.
constexpr Seconds kInterval = 3;
constexpr Seconds kLongestLook = 20;
/// Between two listings of all objects, which show whether the mirror has lost any.
constexpr Seconds kAuditInterval = 600;
/// A folder that does not need its mirror waits no longer for it at the start.
constexpr Seconds kLongestFirstLook = 5;
/// At the end, a mirror that has failed for so long is given up.
constexpr Seconds kPatience = 20;

}  // namespace

class Mirror::State {
 public:
  explicit State(Terms terms)
      : terms_(std::move(terms)),
        head_(terms_.head),
        where_(terms_.address.text),
        health_(head_, where_),
        collector_(head_, terms_.machines,
                   {[this](const fs::path& path) { return backlog_.has(path); }, warner()}),
        sender_(terms_.address, {&interruption_}, head_, collector_) {
    if (terms_.address.kind != Address::Kind::path) return;
    const fs::path mirror = fs::weakly_canonical(where_);
    const fs::path folder = fs::weakly_canonical(head_.root());
    if (job::is_within(mirror, folder) || job::is_within(folder, mirror))
      throw InputError("the mirror " + where_ + " and the folder " + folder.string() +
                       " must not be inside each other; choose a place that outlasts the folder's disk");
  }

  ~State() {
    change([&] { is_closing_ = true; });
    interruption_.raise();
    backlog_.give_up();
    threads_.clear();
    os::remove_quietly(head_.mirror() / "out");
  }

  bool is_folder_missing() const {
    std::error_code absent;
    return !store::is_head_folder(head_.root()) && (fs::file_size(head_.database(), absent) == 0 || absent);
  }

  void require_empty(const std::string& advice) {
    if (reach([&] { return sender_.archive().require_mirror(); }))
      throw InputError("the mirror " + where_ + " is in use; " + advice);
  }

  void inspect(const std::function<void(const store::Folder&)>& admit) {
    if (is_folder_missing()) return reach([&] { inspect_for_restoring(admit); });
    const std::string source = restoring_from(head_);
    if (!source.empty() && source != where_ && !reach([&] { return sender_.archive().require_mirror(); }))
      require_restored(head_);
    try {
      Archive archive(terms_.address, {.call = kLongestFirstLook}, {});
      if (archive.require_mirror()) require_lineage(Survey(archive), read_lineage(head_).value_or(Lineage()));
    } catch (const Refused& refusal) {
      refuse(refusal);
    } catch (const InputError&) {
      throw;
    } catch (const std::runtime_error&) {  // The sender will meet the same, and say so.
      return;
    }
  }

  void open(std::uint64_t head_id, const std::function<void(std::string)>& say) {
    head_id_ = head_id;
    os::Scratch::sweep(head_.mirror());
    if (is_folder_missing()) return reach([&] { restore(say); });
    if (!restoring_from(head_).empty()) reach([&] { go_on(true); });
  }

  void start() {
    health_.on_start();
    const os::SignalsBlocked blocked;  // these threads outlive the loop that takes signals
    threads_.emplace_back([this] { repeat(Task::sending, [this] { return send(); }); });
    threads_.emplace_back([this] {
      Archive archive(terms_.address, {&interruption_, kLongestLook}, {});
      repeat(Task::watching, [&] { return watch(archive); });
    });
    if (restoring_from(head_).empty()) return;
    is_fetched_ = false;
    threads_.emplace_back([this] {
      Archive archive(terms_.address, {&interruption_}, {});
      repeat(Task::fetching, [&] { return fetch(archive); });
    });
  }

  std::vector<News> take_news() {
    if (const std::lock_guard lock(mutex_); refusal_) std::rethrow_exception(refusal_);
    return health_.take_news();
  }

  void hurry() {
    change([&] { is_hurried_ = true; });
  }

  void drop_lost(bool has_closed_all) {
    std::vector<Backlog::Entry> lost;
    change([&] { lost.swap(lost_); });
    for (Backlog::Entry& entry : lost) {
      if (!has_closed_all && store::owner_of(entry.experiment)) {
        change([&] { lost_.push_back(std::move(entry)); });
        continue;
      }
      drop_checkpoint(entry, collector_.log_for(entry.experiment));
    }
  }

  std::string finish(bool awaits_backlog, const std::function<void(const News&)>& show) {
    hurry();
    std::optional<std::string> problem;
    if (awaits_backlog)
      problem = await(is_fetched_, "fetching the last checkpoints and logs from the mirror", show);
    drop_lost(true);
    change([&] { is_hurried_ = is_ending_ = true; });
    if (!problem) problem = await(is_complete_, "waiting for the mirror", show);
    return problem ? fmt::format(
                         "the mirror {} could not be completed: {}\nThe same command completes it, once that "
                         "is mended.",
                         where_, *problem)
                   : "";
  }

  const std::set<std::uint64_t>& earlier_heads() const { return earlier_heads_; }
  Collector& collector() { return collector_; }
  Backlog& backlog() { return backlog_; }

 private:
  Warn warner() {
    return [this](std::string text) { health_.add({std::move(text)}); };
  }

  /// Returns the problem if it has given up.
  std::optional<std::string> await(const bool& is_done, const std::string& activity,
                                   const std::function<void(const News&)>& show) {
    const Seconds began_at = os::now();
    for (bool has_said = false;;) {
      std::unique_lock lock(mutex_);
      const bool has_ended =
          changed_.wait_for(lock, std::chrono::milliseconds(200), [&] { return refusal_ || is_done; });
      lock.unlock();
      for (const News& news : take_news()) show(news);
      if (has_ended) return std::nullopt;
      if (os::now() > began_at + kInterval && !std::exchange(has_said, true)) show({activity, false});
      if (auto problem = health_.problem_since(os::now() - kPatience);
          problem && os::now() > began_at + kPatience)
        return problem;
    }
  }

  [[noreturn]] void refuse(const Refused& refusal) const {
    if (refusal.why == Refused::Why::foreign)
      throw InputError("the mirror " + where_ + " is that of another experiment or head than " +
                       head_.root().string() + ", or that folder is a backup; give each its own place");
    throw TakenOver(
        fmt::format("another head has taken over the mirror {}, so this one stops. Once that has trained, {} "
                    "is behind; to go on from the mirror here, move that folder away or choose another --dir",
                    where_, head_.root().string()));
  }

  /// For calls without which the head cannot begin.
  template <class Work>
  std::invoke_result_t<Work> reach(const Work& work) const {
    try {
      return work();
    } catch (const Refused& refusal) {
      refuse(refusal);
    } catch (const InputError&) {
      throw;
    } catch (const std::runtime_error& error) {
      throw std::runtime_error("cannot begin without the mirror " + where_ + ": " + error.what());
    }
  }

  void inspect_for_restoring(const std::function<void(const store::Folder&)>& admit) {
    const os::Scratch scratch(fs::temp_directory_path());
    const store::Folder copy(scratch.path());
    Archive archive(terms_.address, {}, copy.mirror());
    if (!archive.require_mirror()) return;
    History history(archive);
    if (history.is_blank()) return;
    use_newest_state(
        archive, history, [](const std::string&) {},
        [&](const History::Choice& state) {
          if (state.inventory.contains(store::kQueueFile) != terms_.has_queue)
            throw InputError("the mirror " + where_ + " is that of " +
                             (terms_.has_queue ? "one experiment, which `ratchet run` restores"
                                               : "a lasting head, which `ratchet head` restores") +
                             "; give this one another place");
          restore_essentials(archive, state.inventory, copy, "");
          if (!terms_.has_queue) return admit(copy);
          for (const store::QueueEntry& entry : store::read_queue(copy.root())) {
            if (fs::exists(head_.root() / entry.name) && restoring_from(head_).empty())
              throw InputError((head_.root() / entry.name).string() +
                               " is in the way of the mirror's entry of that name; choose another --dir");
          }
        });
  }

  void restore(const std::function<void(std::string)>& say) {
    History history = sender_.begin(std::nullopt, head_id_);
    for (const Claim& claim : history.survey().claims) {
      if (claim.head != 0 && claim.head != head_id_) earlier_heads_.insert(claim.head);
    }
    if (history.is_blank()) {
      say("the mirror " + where_ + " has nothing to restore, so this is a new start");
      return build_on(history, std::nullopt);
    }
    say("restoring " + head_.root().string() + " from the mirror " + where_);
    set_restoring_from(head_, where_);
    Archive& archive = sender_.archive();
    std::vector<Backlog::Entry> fetched;
    History::Choice state = use_newest_state(archive, history, warner(), [&](const History::Choice& tried) {
      for (const Backlog::Entry& entry : std::exchange(fetched, {})) fs::remove_all(entry.path);
      restore_essentials(archive, tried.inventory, head_);
      for (const std::string& prefix : prefixes_in(tried.inventory))
        std::ranges::move(needed_first(Backlog::lacking(head_, prefix, tried.inventory)),
                          std::back_inserter(fetched));
      restore_now(archive, fetched, head_.mirror());
    });
    for (const std::string& prefix : prefixes_in(state.inventory)) {
      record_losses(head_, prefix, state.inventory, collector_.log_for(store::Folder(head_.root() / prefix)),
                    warner());
      backlog_.add(Backlog::lacking(head_, prefix, state.inventory));
    }
    health_.on_current(state.time);
    build_on(history, std::move(state));
  }

  /// For a folder that is there. What the mirror has lost is sent again.
  void go_on(bool is_restoring) {
    sender_.archive().require_mirror();
    History history = sender_.begin(read_lineage(head_).value_or(Lineage{os::random_bits()}), head_id_);
    std::optional<History::Choice> state = history.choose();
    if (!history.damage().states.empty() || !history.damage().objects.empty())
      health_.add(
          {"the mirror " + where_ + " has missing or damaged objects, so what they held is sent again"});
    for (const std::string& prefix :
         is_restoring&& state ? prefixes_in(state->inventory) : std::vector<std::string>()) {
      if (fs::exists(head_.root() / prefix)) backlog_.add(Backlog::lacking(head_, prefix, state->inventory));
    }
    build_on(history, std::move(state));
  }

  void build_on(History& history, std::optional<History::Choice> state) {
    sender_.build_on(history, std::move(state));
    change([&] { term_ = sender_.term(); });
  }

  void change(const std::function<void()>& edit) {
    const std::lock_guard lock(mutex_);
    edit();
    changed_.notify_all();
  }

  /// What a thread does after one round of its task.
  enum class Next { now, later, never };

  Next send() {
    bool is_ending = false;
    bool is_claim_gone = false;
    change([&] {
      is_claim_gone = is_claim_gone_;
      is_hurried_ = false;
      is_ending = is_ending_;
    });
    if (is_claim_gone) throw ClaimGone();
    if (!sender_.term()) go_on(false);
    const double began_at = os::unix_time();
    const double time = sender_.publish(is_ending);
    health_.on_current(time);
    if (time < began_at || (is_ending && !sender_.is_settled())) return Next::now;
    sender_.prune();
    if (!is_ending && os::now() < audited_at_ + kAuditInterval) return Next::later;
    require_highest(sender_.term().value(), sender_.archive());
    audited_at_ = os::now();
    if (!sender_.audit()) {
      change([&] { term_.reset(); });
      throw std::runtime_error("it has lost objects, which are sent again");
    }
    if (!is_ending) return Next::later;
    change([&] { is_complete_ = true; });
    return Next::never;
  }

  Next watch(Archive& archive) {
    std::optional<Term> term;
    change([&] { term = term_; });
    try {
      if (term) require_highest(*term, archive);
    } catch (const ClaimGone&) {
      change([&] { is_claim_gone_ = true; });
      throw;
    } catch (const Refused&) {
      // The higher term may be this head's own next one.
      if (const std::lock_guard lock(mutex_); term_ == term) throw;
    }
    change([&] { is_claim_gone_ = false; });
    return Next::later;
  }

  Next fetch(Archive& archive) {
    if (backlog_.size() == 0) {
      set_restoring_from(head_, "");
      change([&] { is_fetched_ = true; });
      return Next::never;
    }
    bool is_there = false;
    backlog_.fetch_some(archive, head_.mirror(), [&](const Backlog::Entry& entry, const Piece& piece) {
      if (!std::exchange(is_there, true))
        watch(archive);  // It must not be all of the mirror that is missing.
      health_.add({fmt::format("the mirror's object {} is missing or damaged, so {} is lost",
                               name_of(piece.object), entry.path.string())});
      if (entry.item.kind == Item::Kind::checkpoint) change([&] { lost_.push_back(entry); });
    });
    return Next::now;
  }

  void repeat(Task task, const std::function<Next()>& round) {
    for (Next next = Next::now; next != Next::never;) {
      const auto due = std::chrono::steady_clock::now() + std::chrono::duration<double>(kInterval);
      try {
        next = round();
        health_.on_outcome(task, {});
      } catch (const os::Interruption::Raised&) {
        return;
      } catch (const Refused& refusal) {
        return stop_for(refusal);
      } catch (const std::exception& error) {
        health_.on_outcome(task, error.what());
        next = Next::later;
      }
      std::unique_lock lock(mutex_);
      if (next == Next::later)
        changed_.wait_until(lock, due, [&] { return is_closing_ || (task == Task::sending && is_hurried_); });
      if (is_closing_ || refusal_) return;
    }
  }

  void stop_for(const Refused& refusal) {
    try {
      refuse(refusal);
    } catch (const std::runtime_error& error) {
      change([&] { refusal_ = std::make_exception_ptr(TakenOver(error.what())); });
    }
    interruption_.raise();
    backlog_.give_up();
  }

  const Terms terms_;
  const store::Folder& head_;
  const std::string& where_;
  std::uint64_t head_id_ = 0;
  std::set<std::uint64_t> earlier_heads_;
  os::Interruption interruption_;
  Health health_;
  Backlog backlog_;
  Collector collector_;
  Sender sender_;
  Seconds audited_at_ = os::now();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Term> term_;
  std::exception_ptr refusal_;
  std::vector<Backlog::Entry> lost_;  ///< checkpoints that still have their rows
  bool is_claim_gone_ = false;
  bool is_hurried_ = false;
  bool is_ending_ = false;
  bool is_complete_ = false;
  bool is_fetched_ = true;
  bool is_closing_ = false;
  std::vector<std::jthread> threads_;
};

Mirror::Mirror(Terms terms) : state_(std::make_unique<State>(std::move(terms))) {}
Mirror::~Mirror() = default;

bool Mirror::is_folder_missing() const { return state_->is_folder_missing(); }
void Mirror::require_empty(const std::string& advice) { state_->require_empty(advice); }
void Mirror::inspect(const std::function<void(const store::Folder&)>& admit) { state_->inspect(admit); }
void Mirror::open(std::uint64_t head_id, const std::function<void(std::string)>& say) {
  state_->open(head_id, say);
}
const std::set<std::uint64_t>& Mirror::earlier_heads() const { return state_->earlier_heads(); }
std::shared_ptr<store::ChangeLog> Mirror::log_for(const store::Folder& experiment) {
  return state_->collector().log_for(experiment);
}
Backlog& Mirror::backlog() { return state_->backlog(); }
void Mirror::start() { state_->start(); }
std::vector<Mirror::News> Mirror::take_news() { return state_->take_news(); }
void Mirror::drop_lost() { state_->drop_lost(false); }
void Mirror::hurry() { state_->hurry(); }
std::string Mirror::finish(bool awaits_backlog, const std::function<void(const News&)>& show) {
  return state_->finish(awaits_backlog, show);
}

}  // namespace ratchet::mirror
