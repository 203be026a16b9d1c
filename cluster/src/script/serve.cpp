#include "script/serve.hpp"

#include <sys/socket.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <optional>
#include <stdexcept>

#include <nlohmann/json.hpp>

#include "json/writer.hpp"
#include "os/runner_process.hpp"
#include "runner/protocol.hpp"
#include "script/code_reading.hpp"
#include "script/inherited_config.hpp"
#include "script/saved_path.hpp"
#include "script/script_process.hpp"

namespace ratchet::script {
namespace {

using Json = nlohmann::json;

[[noreturn]] void end_group() {
  ::kill(0, SIGKILL);
  std::abort();
}

Side side_of(setting::Saved declared) {
  using enum setting::Saved;
  return declared == before ? Side::before : declared == after ? Side::after : Side::automatic;
}

/// Speaks the runner protocol for a `ScriptCore`.
class ScriptRunner final : public WorkerLink {
 public:
  ScriptRunner(int socket, Setup setup) : socket_(socket), setup_(std::move(setup)) {}

  [[noreturn]] void serve() {
    std::signal(SIGIO,
                SIG_IGN);  // It comes if the script opens a file while `StateFolder` has a lease on it.
    send(runner::event::hello(true));
    try {
      while (true) {
        if (!core_ || !process_ || process_->wait(*core_, socket_, core_->advance())) take_orders();
      }
    } catch (const Ambiguity& doubt) {
      breakdown({msg::Ended::How::refused, doubt.what()});
    } catch (const std::exception& error) {
      breakdown(
          {core_ && core_->has_notice() ? msg::Ended::How::notice : msg::Ended::How::failed, error.what()});
    }
  }

  void result(std::int64_t iteration, const Metrics& metrics, Seconds seconds) override {
    tell("result", "iteration", iteration, "seconds", seconds, "metrics", json::Raw{metrics.to_json()});
  }
  void amendment(const Metrics& metrics) override {
    tell("amendment", "metrics", json::Raw{metrics.to_json()});
  }
  void withdrawal(std::int64_t from_iteration) override { tell("withdrawal", "from", from_iteration); }
  void vacated() override { tell("vacated"); }

  void idle(const logic::Idle& idle) override {
    if (process_ && idle.settled) process_->flush_log();
    tell("idle", "notice", idle.notice, "changed", idle.changed, "finished", idle.finished, "settled",
         idle.settled);
  }

  [[noreturn]] void breakdown(const logic::Breakdown& breakdown) override {
    using How = msg::Ended::How;
    if (process_) process_->flush_log();
    tell("error", "message", breakdown.cause, "notice", breakdown.how == How::notice, "infeasible",
         breakdown.how == How::infeasible, "refused", breakdown.how == How::refused);
    std::_Exit(EXIT_FAILURE);
  }

 private:
  void obey(const runner::Start& start, const Json& order) {
    const runner::TrialSettings& trial = start.settings;
    const CodeTraits code = read_code(setup_);  // before the watch for the script's own reading begins
    const Memo memo = Memo::from_json(order.value("memo", ""));
    if (!trial.restore.empty()) check_inherited_config(setup_.script, memo.config, trial.config);
    config_ = trial.config.to_json();
    if (memo.was_behind_link && !setup_.state.empty()) check_link_was_kept(setup_.state);
    path_ = take_path(setup_, code, trial.work_dir);
    core_.emplace(Terms{.patterns = setup_.script.patterns,
                        .objective = setup_.objective,
                        .declared = side_of(setup_.script.saved),
                        .saves = setup_.saves,
                        .is_first_node = setup_.node.rank == 0,
                        .code = code,
                        .stops = setup_.stops,
                        .step_timeout = setup_.step_timeout,
                        .grace = setup_.grace,
                        .iteration = trial.iteration,
                        .is_restored = !trial.restore.empty(),
                        .shares_path = path_.is_shared,
                        .memo = memo,
                        .lessons = Lessons::from_json(order.value("lessons", ""))},
                  process_.emplace(setup_, trial), *this);
    send(runner::event::kReady);
  }

  void obey(const runner::Run& run, const Json& order) {
    logic::RunOrder steps{run.until, run.seconds, {}, order.value("leave", logic::RunOrder::Leave::no)};
    for (const auto& [metric, at_most, at_least] : run.bounds)
      steps.bounds.push_back({metric, at_most, at_least});
    core().on_run(std::move(steps));
  }

  void obey(const runner::Halt& /*halt*/, const Json& /*order*/) { core().on_halt(); }

  void obey(const runner::Save& save, const Json& /*order*/) {
    const std::optional<ScriptCore::Checkpoint> checkpoint = core().on_save();
    if (!checkpoint || !process_) return tell("unchanged");
    process_->hand_over(checkpoint->snapshot, save.dir);
    const logic::ScriptSave& saved = checkpoint->save;
    Memo memo = Memo::from_json(saved.memo);
    memo.holder = std::filesystem::path(setup_.state).parent_path().filename();
    memo.was_behind_link = std::filesystem::is_symlink(setup_.state);
    memo.config = config_;
    tell("saved", "at", saved.iteration, "metrics", json::Raw{saved.metrics.to_json()}, "seconds",
         saved.seconds, "since", saved.seconds_since, "unfinished", saved.mid_step, "changed", saved.has_more,
         "memo", memo.to_json());
  }

  void obey(const runner::End& /*end*/, const Json& /*order*/) {
    std::string findings;
    for (const std::string& line : core().describe()) findings += line + '\n';
    if (process_) process_->finish();
    tell("ended", "memo", core().lessons().to_json(), "message", findings);
  }

  ScriptCore& core() {
    if (!core_) throw std::invalid_argument("this order needs a trial, but none has been started");
    return *core_;
  }

  void tell(std::string_view event, const auto&... fields) const {
    send(json::object("event", event, fields...) + '\n');
  }

  void send(std::string_view line) const {
    if (::send(socket_, line.data(), line.size(), MSG_NOSIGNAL) != std::ssize(line)) end_group();
  }

  void take_orders() {
    std::array<char, 16 << 10> buffer;
    const ssize_t count = ::recv(socket_, buffer.data(), buffer.size(), 0);
    if (count <= 0) end_group();
    unread_.append(buffer.data(), static_cast<std::size_t>(count));
    for (std::size_t length = 0; (length = unread_.find('\n') + 1) > 0; unread_.erase(0, length)) {
      const std::string_view line = std::string_view(unread_).substr(0, length);
      std::visit([&](const auto& order) { obey(order, Json::parse(line)); }, runner::parse_order(line));
    }
  }

  int socket_;
  Setup setup_;
  TakenPath path_;
  std::string config_;  ///< the trial's, as JSON
  std::optional<ScriptProcess> process_;
  std::optional<ScriptCore> core_;
  std::string unread_;
};

}  // namespace

void serve(const std::string& argument) {
  const int socket = os::take_runner_socket();
  ScriptRunner(socket, Setup::from_json(argument)).serve();
}

}  // namespace ratchet::script
