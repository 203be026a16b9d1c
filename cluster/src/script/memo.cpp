#include "script/memo.hpp"

#include "json/tree.hpp"

namespace ratchet::script {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Habits::Family, iteration, size, side, changes, presumed,
                                                shaky, skips)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Habits::Place, first, share)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Habits, families, place, lead, gap, trails, astride, drifts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Labels::Stretch, iteration, count, label, stride)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Labels, are_iterations, stretches)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Memo, habits, labels, first_result, is_flat, is_mid_step,
                                                value, count, best_loss, holder, was_behind_link, config)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Lessons, habits, runs_past_stop, exits_at_stop,
                                                saves_nothing_unasked, saves_nothing_if_asked)

namespace {

template <class T>
T read(const std::string& text) {
  try {
    return text.empty() ? T() : nlohmann::json::parse(text).get<T>();
  } catch (const nlohmann::json::exception&) {
    return {};
  }
}

}  // namespace

std::string Memo::to_json() const { return json::dump(nlohmann::json(*this)); }
Memo Memo::from_json(const std::string& text) { return read<Memo>(text); }

std::string Lessons::to_json() const { return json::dump(nlohmann::json(*this)); }
Lessons Lessons::from_json(const std::string& text) { return read<Lessons>(text); }

}  // namespace ratchet::script
