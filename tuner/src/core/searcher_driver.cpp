#include "core/searcher_driver.hpp"

#include <stdexcept>

namespace ratchet::core {
namespace {

using Kind = Event::Kind;

constexpr std::size_t kLargestBatch = 10'000;
/// A restarted head repeats the suggestions since the searcher's snapshot. This bounds the time that takes.
constexpr Seconds kMostUnsavedThought = 1;

bool is_only_for_scheduler(const Event& event) {
  return event.kind == Kind::clone || event.kind == Kind::replace || event.kind == Kind::start ||
         event.kind == Kind::advice;
}

}  // namespace

SearcherDriver::SearcherDriver(SearcherHost::Factory factory, const Space& space, bool has_changed,
                               std::vector<std::int64_t> rungs, const Snapshot& snapshot, const Clock& clock,
                               Journal& journal, SearcherIo& io)
    : clock_(clock),
      journal_(journal),
      io_(io),
      host_(std::make_shared<SearcherHost>(std::move(factory), space)),
      learns_(host_->learns()) {
  if (learns_) rungs_ = std::move(rungs);
  if (has_changed) {
    journal_.writes().searcher = Snapshot{};
    next_.snapshot = true;
  }
  next_.past = {!has_changed, has_changed ? Snapshot{} : snapshot};
  saved_order_ = next_.past->snapshot.order;
}

void SearcherDriver::take_up(Stored& stored) {
  if (!next_.past) throw std::logic_error("the searcher was asked before it had heard the past");
  SearchPast& past = *next_.past;
  for (const TrialRecord& trial : stored.trials) past.metrics.push_back(trial.progress.last.metrics);
  past.events = std::move(stored.events);
  std::erase_if(past.events, is_only_for_scheduler);
  for (Event& event : past.events)
    prepare(event, stored.trials.at(static_cast<std::size_t>(event.trial)).config);
}

void SearcherDriver::tell(const Event& event, const std::string& config) {
  if (!is_only_for_scheduler(event)) prepare(next_.events.emplace_back(event), config);
}

void SearcherDriver::prepare(Event& event, const std::string& config) {
  if (event.kind == Kind::suggest || event.kind == Kind::adopt) event.bytes = config;
  if (event.kind != Kind::report && event.kind != Kind::end) return;
  informed_ = true;
  advice_owed_ = !rungs_.empty();
}

void SearcherDriver::ask(TrialId first, std::int64_t count, std::int64_t order) {
  if (open_) throw std::logic_error("the searcher was asked twice at once");
  if (count == 0 && !advice_owed_ && next_.events.size() < kLargestBatch) return;
  Question question = std::exchange(next_, {});
  question.first = first;
  question.count = count;
  if (std::exchange(advice_owed_, false)) question.rungs = rungs_;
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
