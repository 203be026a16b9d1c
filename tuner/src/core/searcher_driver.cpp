#include "core/searcher_driver.hpp"

#include <stdexcept>
#include <utility>

namespace ratchet::core {
namespace {

using Kind = Event::Kind;

constexpr std::size_t kLargestBatch = 10'000;
/// A restarted head repeats the suggestions since the searcher's snapshot. This bounds the time that takes.
constexpr Seconds kMostUnsavedThought = 1;

std::vector<Observation> observations_of(const std::vector<Lesson>& lessons) {
  std::vector<Observation> all;
  std::map<std::string, std::int64_t> sources;
  for (const Lesson& lesson : lessons) {
    Observation& seen = all.emplace_back(Observation{
        .trial = lesson.trial,
        .config = Config::from_json(lesson.config),
        .outcome = Outcome{lesson.trial, lesson.ending, lesson.iterations.back(), lesson.losses.back()},
        .own = false,
        .source = sources.try_emplace(lesson.source, std::ssize(sources)).first->second});
    for (std::size_t index = 0; index + 1 < lesson.losses.size(); ++index)
      seen.curve.push_back(
          {lesson.trial, lesson.iterations[index], lesson.losses[index], lesson.losses[index]});
  }
  return all;
}

}  // namespace

SearcherDriver::SearcherDriver(SearcherHost::Factory factory, const Space& space,
                               std::vector<std::int64_t> rungs, const Snapshot& snapshot, const Clock& clock,
                               Journal& journal, SearcherIo& io)
    : clock_(clock),
      journal_(journal),
      io_(io),
      host_(std::make_shared<SearcherHost>(std::move(factory), space)),
      learns_(host_->learns()) {
  if (learns_) rungs_ = std::move(rungs);
  const bool is_same_searcher = snapshot.order == 0 || !snapshot.bytes.empty();
  next_.snapshot = !is_same_searcher;
  next_.past = {is_same_searcher, snapshot};
  saved_order_ = snapshot.order;
}

void SearcherDriver::take_up(Stored& stored) {
  if (!next_.past) throw std::logic_error("the searcher was asked before it had heard the past");
  SearchPast& past = *next_.past;
  past.lessons = observations_of(stored.lessons);
  past.has_changed = stored.experiment.first_since_change > 0;
  past.events = std::move(stored.events);
  // What a snapshot covers is dropped at once, since the events of a large experiment take much memory.
  const bool is_loaded = !past.has_changed && !past.snapshot.bytes.empty() && host_->load(past.snapshot);
  const std::int64_t covered = is_loaded ? std::exchange(past.snapshot, {}).order : 0;
  for (const TrialRecord& trial : stored.trials) {
    if (!is_loaded) past.metrics.push_back(trial.forgotten ? "" : trial.progress.last.metrics);
    if (trial.forgotten) forgotten_.insert(trial.id);
  }
  std::erase_if(past.events,
                [&](const Event& event) { return event.order <= covered || is_withheld(event); });
  for (Event& event : past.events)
    prepare(event, stored.trials.at(static_cast<std::size_t>(event.trial)).config);
}

void SearcherDriver::tell(const Event& event, const std::string& config) {
  if (!is_withheld(event)) prepare(next_.events.emplace_back(event), config);
}

bool SearcherDriver::is_withheld(const Event& event) const {
  return event.kind == Kind::clone || event.kind == Kind::replace || event.kind == Kind::start ||
         !event.has_trial() || (event.kind == Kind::report && forgotten_.contains(event.trial));
}

void SearcherDriver::prepare(Event& event, const std::string& config) {
  if (event.kind == Kind::end && forgotten_.contains(event.trial))
    event = {event.order, Kind::end, event.trial, event.iteration, kForever, kForever, Ending::cancelled};
  if (event.kind == Kind::suggest || event.kind == Kind::adopt) event.bytes = config;
  if (event.kind != Kind::report && event.kind != Kind::end) return;
  informed_ = true;
  if (!rungs_.empty()) ++unadvised_;
}

void SearcherDriver::ask(TrialId first, std::int64_t count, std::int64_t order, std::int64_t advice_spacing) {
  if (open_) throw std::logic_error("the searcher was asked twice at once");
  const bool owes_advice = unadvised_ >= advice_spacing;
  if (count == 0 && !owes_advice && next_.events.size() < kLargestBatch) return;
  Question question = std::exchange(next_, {});
  question.first = first;
  question.count = count;
  if (owes_advice) {
    question.rungs = rungs_;
    unadvised_ = 0;
  }
  question.snapshot =
      question.snapshot || unsaved_thought_ > kMostUnsavedThought || is_snapshot_due(order, saved_order_);
  if (question.snapshot) {
    saved_order_ = order;
    unsaved_thought_ = 0;
  }
  open_ = {first, count, order, clock_.now};
  io_.think(journal_.id(), [host = host_, asked = std::move(question)] { return host->answer(asked); });
}

TrialId SearcherDriver::on_answer(const Answer& answer) {
  if (!open_) throw std::logic_error("the searcher answered no question");
  const OpenQuestion question = *open_;
  open_.reset();
  if (learns_ && question.count > 0) unsaved_thought_ += clock_.now - question.asked_at;
  exhausted_ = exhausted_ || std::ssize(answer.configs) < question.count;
  for (std::int64_t i = 0; i < std::ssize(answer.configs); ++i) {
    const TrialId trial{static_cast<std::int64_t>(question.first) + i};
    journal_.writes().events.push_back({question.order + i + 1, Kind::suggest, trial});
  }
  if (!answer.snapshot.empty())
    journal_.writes().searcher = {question.order + question.count, answer.snapshot};
  return question.first;
}

}  // namespace ratchet::core
