#include "experiment/document/commas.hpp"

#include "experiment/document/scalars.hpp"

namespace ratchet::document {
namespace {

bool has_leading_zero(std::string_view text) {
  return text.size() > 1 && text[0] == '0' && text[1] >= '0' && text[1] <= '9';
}

bool touch(const Node& before, const Node& after) {
  return before.place.line == after.place.line &&
         after.place.column == before.place.column + static_cast<int>(before.text.size()) + 1;
}

}  // namespace

bool is_cut_at_comma(const Node& before, const Node& after) {
  return !before.quoted && !after.quoted && touch(before, after) &&
         is_number_with_comma(before.text + ',' + after.text);
}

std::optional<std::size_t> find_number_with_comma(const Node& list) {
  const auto& items = list.items;
  if (!std::all_of(items.begin(), items.end(),
                   [](auto& item) { return !item->quoted && parse_number(item->text); })) {
    return std::nullopt;
  }
  std::vector<std::size_t> cuts;
  bool spaced = false;
  for (std::size_t i = 0; i + 1 < items.size(); ++i) {
    spaced = spaced || !touch(*items[i], *items[i + 1]);
    if (!is_cut_at_comma(*items[i], *items[i + 1])) continue;
    if (has_leading_zero(items[i + 1]->text) && !has_leading_zero(items[i]->text)) return i;
    if (!cuts.empty() && cuts.back() + 1 == i) return std::nullopt;  // this writer just leaves spaces out
    if ((items[i]->text + items[i + 1]->text).find('.') == std::string::npos) cuts.push_back(i);
  }
  if (!spaced || cuts.empty() || (cuts.size() == 1 && items[cuts[0]]->text != "0")) return std::nullopt;
  return cuts[0];
}

}  // namespace ratchet::document
