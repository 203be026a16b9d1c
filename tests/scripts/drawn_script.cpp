#include "scripts/drawn_script.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

namespace ratchet::testing {
namespace {

using Output = ScriptHabits::Output;
using Counting = ScriptHabits::Counting;
using script::Sign;

std::int64_t newest(const Files& files, std::string_view stem) {
  std::int64_t epochs = 0;
  for (const auto& [path, text] : files) {
    if (path.starts_with(stem))
      epochs = std::max<std::int64_t>(epochs, text.empty() ? 1'000'000 : std::stoll(text));
  }
  return epochs;
}

}  // namespace

ScriptHabits::ScriptHabits(simulation::Dice& dice)
    : output(dice.among({Output::reports, Output::reports, Output::lines, Output::lines, Output::bar})),
      counting(output == Output::bar ? Counting::from_zero
                                     : dice.among({Counting::none, Counting::none, Counting::from_one,
                                                   Counting::from_zero, Counting::in_halves})),
      saves_before(output == Output::bar || dice.chance(0.5)),
      period(dice.among<std::int64_t>({1, 1, 1, 2, 3, 5})),
      epochs(dice.between(3, 6) * period + dice.between(0, 4)),
      best_epoch(dice.between(1, epochs)),
      training(dice.spread(0.3, 20)),
      // With a period, a save that is nearer to the wrong result cannot be told from the other habit.
      evaluation(dice.chance(0.5) ? 0 : training * dice.spread(0.01, period == 1 ? 5 : 1)),
      save_pause(dice.chance(0.5) ? 0 : std::min(training / 3, dice.spread(0.01, 1.5))),
      numbers_its_files(dice.chance(0.3)),
      writes_settings(dice.chance(0.5)),
      keeps_log(dice.chance(0.5)),
      resumes(output == Output::reports || dice.chance(0.85)),
      tests_at_end(dice.chance(0.5)),
      tells_of_saves(output == Output::lines && dice.chance(0.3)) {}

std::string ScriptHabits::describe() const {
  return fmt::format(
      "output {} counting {} before {} period {} epochs {} best {} training {} evaluation {} pause {} "
      "numbered {} settings {} log {} resumes {} tests {} tells {}",
      static_cast<int>(output), static_cast<int>(counting), saves_before, period, epochs, best_epoch,
      training, evaluation, save_pause, numbers_its_files, writes_settings, keeps_log, resumes, tests_at_end,
      tells_of_saves);
}

double ScriptHabits::loss_at(std::int64_t epoch) const {
  return std::abs(static_cast<double>(epoch - best_epoch) + 0.25);
}

std::optional<std::int64_t> epochs_in(const Files& files) {
  const std::int64_t epochs = newest(files, "weights");
  return epochs == newest(files, "optimiser") ? std::optional(epochs) : std::nullopt;
}

DrawnScript::DrawnScript(const ScriptHabits& habits, Files restored, std::int64_t iteration)
    : habits_(habits), files_(std::move(restored)), seen_(files_) {
  actions_.push_back({.seconds = 0.2});
  if (habits.writes_settings) write("run.dat", "started at " + std::to_string(iteration));
  for (const auto& [path, text] : files_) {
    if (habits.resumes && (path.starts_with("weights") || path.starts_with("optimiser")))
      actions_.push_back({Action::Kind::read, path});
  }
  plan(habits.resumes ? newest(files_, "weights") + 1 : 1);
}

void DrawnScript::write(const std::string& path, const std::string& text) {
  actions_.push_back({Action::Kind::open, path});
  actions_.push_back({.seconds = 0.001 + habits_.save_pause / 10});
  actions_.push_back({Action::Kind::close, path, text});
}

void DrawnScript::plan(std::int64_t first) {
  for (std::int64_t epoch = first; epoch <= habits_.epochs; ++epoch) {
    if (habits_.output == Output::bar) {  // It shows the old value under the new label.
      const std::string old =
          epoch == first ? "" : fmt::format("loss={} x={}", habits_.loss_at(epoch - 1), epoch - 1);
      actions_.push_back({Action::Kind::print, "", fmt::format("\repoch {} 0% {}", epoch - 1, old)});
    }
    actions_.push_back({.seconds = habits_.training});
    if (habits_.saves_before) plan_save(epoch);
    actions_.push_back({.seconds = habits_.evaluation});
    plan_result(epoch);
    if (habits_.keeps_log)
      actions_.push_back({Action::Kind::append, "curve.dat", fmt::format("{}\n", epoch)});
    if (!habits_.saves_before) plan_save(epoch);
    if (habits_.tells_of_saves && epoch % habits_.period == 0)
      actions_.push_back(
          {Action::Kind::print, "", fmt::format("Saved at loss={:.4f}\n", habits_.loss_at(epoch))});
  }
  if (habits_.tests_at_end) {
    actions_.push_back({.seconds = habits_.training});
    write("tested", "yes");
  }
  actions_.push_back({Action::Kind::exit});
}

void DrawnScript::plan_save(std::int64_t epoch) {
  if (epoch % habits_.period != 0) return;
  const std::string ending = habits_.numbers_its_files ? fmt::format("-{}.pt", epoch) : ".pt";
  const std::string text = fmt::format("{} epochs", epoch);
  write("weights" + ending, text);
  actions_.push_back({.seconds = habits_.save_pause});
  write("optimiser" + ending, text);
}

void DrawnScript::plan_result(std::int64_t epoch) {
  const auto number = static_cast<double>(epoch);
  std::optional<double> label;
  if (habits_.counting != Counting::none)
    label = habits_.counting == Counting::from_one    ? number
            : habits_.counting == Counting::from_zero ? number - 1
                                                      : number / 2;
  const double loss = habits_.loss_at(epoch);
  if (habits_.output == Output::reports)
    return actions_.push_back(
        {.kind = Action::Kind::report, .report = {{{"loss", loss}, {"x", epoch}}, label}});
  const std::string line = fmt::format("{} \x1b[36mloss={}\x1b[0m x={}",
                                       label ? fmt::format("epoch {}", *label) : "", loss, epoch);
  actions_.push_back({Action::Kind::print, "", habits_.output == Output::bar ? '\r' + line : line + '\n'});
}

void DrawnScript::interrupt() {
  actions_ = {{Action::Kind::die}};
  is_waiting_ = false;
}

bool DrawnScript::act() {
  using Kind = Action::Kind;
  const Action action = actions_.front();
  if (action.kind == Kind::print && !pipe_.empty()) return false;
  actions_.pop_front();
  if (action.kind == Kind::read) signs_.push_back({Sign::Kind::read, action.path});
  if (action.kind == Kind::open || action.kind == Kind::close || action.kind == Kind::append) {
    files_[action.path] = (action.kind == Kind::append ? files_[action.path] : "") + action.text;
    written_at_[action.path] = now_;
    open_ = action.kind == Kind::open ? action.path : "";
    if (action.kind != Kind::close && habits_.output != Output::reports)
      signs_.push_back({Sign::Kind::touched, action.path});
  }
  if (action.kind == Kind::print) {
    pipe_ = action.text;
    signs_.push_back({Sign::Kind::output});
  }
  if (action.kind >= Kind::report) {
    untold_ = action;
    is_waiting_ = true;
  }
  return true;
}

void DrawnScript::run(script::ScriptCore& core, Seconds until, Seconds delay) {
  until = std::max(until, now_) + delay;
  while (true) {
    if (!signs_.empty() || untold_) until = std::min(until, now_ + delay);
    if (is_waiting_ || actions_.empty()) break;
    if (Action& next = actions_.front(); next.seconds > 0) {
      const Seconds spent = std::min(next.seconds, until - now_);
      now_ += spent;
      next.seconds -= spent;
      if (next.seconds > 0) break;
    }
    if (!act()) break;
  }
  now_ = std::max(now_, until);
  using How = script::ScriptCore::Exit::How;
  if (!untold_ || (untold_->kind == Action::Kind::report && !core.takes_reports())) return;
  const Action action = *untold_;
  untold_.reset();
  if (action.kind == Action::Kind::report) return core.on_report(action.report);
  core.on_exit({action.kind == Action::Kind::exit ? How::clean : How::by_notice});
}

std::vector<script::FileChange> DrawnScript::look() {
  using Kind = script::FileChange::Kind;
  std::vector<script::FileChange> changes;
  for (const auto& [path, at] : std::exchange(written_at_, {})) {
    const std::string& text = files_.at(path);
    const std::string old = seen_[path];
    const Kind kind = path == open_                           ? Kind::open
                      : text == old                           ? Kind::same
                      : !old.empty() && text.starts_with(old) ? Kind::grew
                                                              : Kind::replaced;
    if (path != open_) seen_[path] = text;
    changes.push_back({path, kind, path.ends_with(".pt") ? 1 << 20 : text.size(), at});
  }
  return changes;
}

bool DrawnScript::take_snapshot(script::SnapshotId id) {
  if (!files_.empty()) snapshots_[id] = files_;
  return !files_.empty();
}

}  // namespace ratchet::testing
