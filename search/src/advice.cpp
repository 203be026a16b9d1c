#include <ratchet/advice.hpp>

#include <locale>
#include <sstream>
#include <stdexcept>

namespace ratchet {

std::string Advice::to_string() const {
  std::string text = std::to_string(judge_from);
  for (const Prospect& prospect : resume) {
    text += " " + std::to_string(static_cast<std::int64_t>(prospect.trial)) + "@" +
            std::to_string(prospect.iteration);
  }
  return text;
}

Advice Advice::from_string(std::string_view text) {
  std::istringstream stream{std::string(text)};
  stream.imbue(std::locale::classic());
  Advice advice;
  stream >> advice.judge_from;
  std::int64_t trial = 0;
  std::int64_t iteration = 0;
  char separator = 0;
  while (stream >> trial >> separator >> iteration) advice.resume.push_back({TrialId{trial}, iteration});
  if (advice.to_string() != text) throw std::invalid_argument("`" + std::string(text) + "` is not advice");
  return advice;
}

}  // namespace ratchet
