#include "core/model.hpp"

#include <exception>

namespace ratchet::core {

Answer Model::answer(const Question& question) {
  Answer answer;
  try {
    catch_up(question);
    for (std::int64_t i = 0; i < question.count; ++i) {
      const TrialId trial{static_cast<std::int64_t>(question.first) + i};
      std::optional<Config> config = searcher_->suggest(trial);
      if (!config) break;
      searcher_->on_start(trial, *config);
      answer.configs.push_back(std::move(*config));
    }
    if (!question.rungs.empty()) answer.advice = searcher_->advise(question.rungs);
    if (question.snapshot) answer.snapshot = searcher_->save();
  } catch (const std::exception& error) {
    answer = {.error = std::string("the searcher failed: ") + error.what()};
  }
  return answer;
}

void Model::catch_up(const Question& question) {
  std::int64_t covered = 0;
  bool repeat_suggestions = question.repeat_suggestions;
  if (question.resume_from) {
    try {
      searcher_->load(question.resume_from->bytes);
      covered = question.resume_from->order;
    } catch (const std::exception&) {  // of another release, say; the events hold all that it knew
      searcher_ = factory_();
      repeat_suggestions = false;
    }
  }
  for (const Event& event : question.events) {
    if (event.order > covered) apply(event, repeat_suggestions);
  }
}

void Model::apply(const Event& event, bool repeat_suggestion) {
  switch (event.kind) {
    case Event::Kind::suggest:
      if (repeat_suggestion) searcher_->suggest(event.trial);  // for what it does to the searcher's state
      [[fallthrough]];
    case Event::Kind::adopt:
      return searcher_->on_start(event.trial, Config::from_json(event.bytes));
    case Event::Kind::report:
      return searcher_->on_report(report_of(event));
    case Event::Kind::rollback:
      return searcher_->on_rollback(event.trial, event.iteration);
    case Event::Kind::end:
      return searcher_->on_end(outcome_of(event));
    case Event::Kind::pause:
      return searcher_->on_pause(event.trial);
    case Event::Kind::resume:
      return searcher_->on_resume(event.trial);
    case Event::Kind::start:
    case Event::Kind::advice:
    case Event::Kind::clone:
      return;
  }
}

}  // namespace ratchet::core
