#include "simulation/user.hpp"

#include <fmt/format.h>

namespace ratchet::simulation {

using Kind = core::RequestRecord::Kind;
using Reply = simulate::Head::Reply;

void User::consider(double chance) {
  if (asking_ || left_ == 0 || cluster_.folder.database.trials.empty() || !dice_.chance(chance)) return;
  --left_;
  ask(asking_.emplace(draw()).token);
}

core::RequestRecord User::draw() {
  core::RequestRecord request{
      .kind = dice_.among({Kind::set, Kind::set, Kind::set, Kind::add, Kind::stop, Kind::pause, Kind::resume,
                           Kind::forget, Kind::unforget, Kind::extend, Kind::repeat}),
      .token = dice_.bits() | 1};
  if (request.kind == Kind::set) {
    request.words = draw_assignments();
  } else if (request.kind == Kind::add) {
    request.words = {dice_.chance(0.9) ? R"({"a":1,"b":"y"})" : R"({"a":0,"b":"y"})"};
  } else {
    const std::int64_t newest = std::ssize(cluster_.folder.database.trials) - 1;
    const std::int64_t last = dice_.chance(0.5) ? newest : dice_.between(0, newest);
    for (std::int64_t id = std::max<std::int64_t>(last - dice_.between(0, 2), 0); id <= last; ++id)
      request.trials.push_back(TrialId{id});
    request.count =
        dice_.between(1, request.kind == Kind::extend ? last_iteration(scenario_.settings) + 4 : 2);
  }
  return request;
}

// Limits only grow, so that what was within them once stays so.
std::vector<std::string> User::draw_assignments() {
  const Experiment now = cluster_.folder.settings.value_or(scenario_.settings);
  const std::vector<std::string> choices = {
      fmt::format("num_samples={}", now.num_samples.value_or(0) + dice_.between(0, 4)),
      fmt::format("stop.training_iteration={}", last_iteration(now) + dice_.between(0, 3)),
      fmt::format("space.a.high={}", dice_.between(0, 120)),
      "space.c={type: choice, values: [1, 2], was: 0}",
      "space.d={type: choice, values: [1, 2]}",
      "metric=cost",
      fmt::format("search={}", dice_.among({"random", "sobol", "grid", "tpe"})),
      fmt::format("scheduler={}",
                  dice_.among({"fifo", "median", "asha", "{type: asha, variant: promote}", "pbt"})),
      now.patience.iterations
          ? "tags=[steered]"
          : fmt::format("require={}", dice_.among({"", "{cost: {at_most: 0.4}}",
                                                   "{cost: {at_least: 0.3, at_most: 0.9}}"}))};
  std::vector<std::string> assignments;
  for (std::int64_t count = dice_.between(1, 2); count > 0; --count)
    assignments.push_back(choices[dice_.bits() % choices.size()]);
  return assignments;
}

void User::ask(std::uint64_t token) {
  if (!asking_ || asking_->token != token) return;
  if (simulate::Head* head = cluster_.head()) {
    // A command that has asked again no longer listens to the first answer, and only a refusal could change.
    head->request(*asking_, [this, token, copy = ++copies_](Reply reply) {
      if (reply != Reply::refused || copy == copies_) on_reply(token, reply);
    });
    return cluster_.timeline.after(dice_.spread(0.01, 2), [this, token] { ask(token); });
  }
  try {
    cluster_.edit(*asking_);
    on_reply(token, Reply::done);
  } catch (const InputError&) {
    on_reply(token, Reply::refused);
  }
}

void User::on_reply(std::uint64_t token, Reply reply) {
  if (!asking_ || asking_->token != token || reply == Reply::ask_again) return;
  (reply == Reply::done ? acknowledged_ : refused_).push_back(*asking_);
  asking_.reset();
}

}  // namespace ratchet::simulation
