#include "script/assignments.hpp"

#include <algorithm>
#include <map>

#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <boost/regex.hpp>

namespace ratchet::script {
namespace {

using boost::regex;
using boost::regex_replace;
using boost::regex_search;

/// `(?&group)` then matches a pair of brackets with all that is between them.
regex with_groups(const std::string& pattern) {
  return regex(pattern + R"((?(DEFINE)(?<group>[(\[{](?:[^()\[\]{}]++|(?&group))*+[)\]}])))");
}

const regex& file_reading() {
  static const regex reading = with_groups(
      R"((?<![\w.])(?:\w*+(?&group)?+\.)*?(?:load(?!s\b)\w*|\w+_load|read\w*|restore\w*|resume\w*|\w*fromtxt)"
      R"(|from_?(?:pretrained|bytes|file)|(?<=shelve\.)open|(?<=sqlite3\.)connect|(?<=h5py\.)File)(?=\()(?&group))"
      R"(|(?:\bin |\b(?:next|list)\()open(?&group)|\$(?=\((?:cat|head|tail|jq)\b|\(<)(?&group))");
  return reading;
}

std::vector<std::string> parts_of(const std::string& list) {
  static const regex part = with_groups(R"((?=\S)(?:[^,()\[\]{}]++|(?&group))++)");
  return {boost::sregex_token_iterator(list.begin(), list.end(), part), {}};
}

Assignment assignment(const std::string& target, const std::string& value) {
  static const regex owner(R"(\w+\.|:.*)");
  static const regex everything(R"(\b(?:globals|locals)\(|self\.__dict__|\(self\)|^self$)");
  static const regex condition(R"(\bif\b.*?\belse\b)");
  static const regex inert(
      R"([\w.]+\.(?:named_)?parameters\(\)|["'][\w./-]*[./][\w.-]*["'])");  // weights, and files' names
  static const regex choice(R"(\b(?:else|or|get|getattr|pop|setdefault|min|max|clip)\b|\||\{\s*\*\*)");
  Assignment made{.targets = regex_search(target, everything) ? Names{kAnyName}
                                                              : words_in(regex_replace(target, owner, "")),
                  .value = regex_replace(value, condition, " else ")};
  made.loads = regex_search(made.value, file_reading());
  made.value = regex_replace(regex_replace(made.value, file_reading(), "()"), inert, "");
  made.sources = words_in(made.value);
  made.is_choice = regex_search(made.value, choice);
  made.is_update =
      !made.is_choice && has({made.value}, R"((?<![\w.])\Q)" + boost::trim_copy(target) + R"(\E\s*[-+])");
  return made;
}

struct Functions {
  /// What a line is in. A constructor has the name of its class.
  struct Place {
    std::string function;
    std::string type;
  };

  std::multimap<std::string, std::vector<std::string>> parameters;
  std::vector<Place> places;  ///< for each line
};

Functions functions_in(const Lines& lines) {
  static const regex definition(R"(^\s*(?:def (\w+)\(\s*(?:self,?)?(.*)\)|class (\w+)))");
  Functions functions;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const std::optional<std::size_t> header = header_of(lines, index);
    Functions::Place place = header ? functions.places[*header] : Functions::Place();
    if (boost::smatch found; regex_search(lines[index], found, definition)) {
      if (found[3].matched) {
        place.type = found[3];
      } else {
        place.function = found[1] == "__init__" ? place.type : found[1];
        functions.parameters.emplace(place.function, parts_of(found[2]));
      }
    }
    functions.places.push_back(place);
  }
  return functions;
}

std::vector<Assignment> assignments_in(const std::string& statement, const Functions& functions,
                                       const Functions::Place& place) {
  static const regex plain = with_groups(R"(((?:[\w.,*\s]++|(?&group))++(?::[^=]+)?)(?:[/|]?=|<-)(?!=)(.*))");
  static const regex loop(R"(for (.+?) in (.*))");
  static const regex result(R"((?:return|yield)\b(.*))");
  static const regex call = with_groups(R"((?:(.+?)(?:\.(?:__dict__|data))?\.)?(\w+)(?=\()((?&group))\s*)");
  static const regex only_uses(
      R"((?:print|log|info|debug|warn|report|add_|save|dump|write|(?:partial_)?fit|train|eval|test|validat|predict|sleep)\w*)");
  static const regex attribute(R"(setattr\(([\w.]+),(.*))");
  static const regex shell(R"(read\s+(?:-r\s+)?([\w\s]+)<.*|(?:source|\.)\s.*RATCHET_CHECKPOINT_DIR.*)"
                           R"(|(?:source|\.)\s+["']?\$.*|exec\(.*)");
  boost::smatch found;
  const auto is = [&](const regex& form) { return boost::regex_match(statement, found, form); };
  if (is(result)) return {assignment(place.function, found[1])};
  if (is(loop) || is(attribute)) return {assignment(found[1], found[2])};
  if (is(shell)) return {{.targets = found[1].matched ? words_in(found[1]) : Names{kAnyName}, .loads = true}};
  if (is(plain)) {
    const std::vector<std::string> targets = parts_of(found[1]);
    const std::vector<std::string> values = parts_of(found[2]);
    std::vector<Assignment> pairs;
    for (std::size_t at = 0; at < targets.size(); ++at) {
      Assignment& pair = pairs.emplace_back(
          assignment(targets[at], targets.size() == values.size() ? values[at] : found.str(2)));
      if (targets[at].starts_with("self.")) pair.member_of = place.type;
    }
    return pairs;
  }
  // The script's own functions are followed line by line.
  if (!is(call) || boost::regex_match(found.str(2), only_uses) ||
      (found[2] != "load_state_dict" && functions.parameters.contains(found[2])))
    return {};
  // Any other call may change its object, as `rates.extend(…)` does, or its first argument, as `copyto` does.
  const std::string method = found[2];
  const std::vector<std::string> values = parts_of({found[3].first + 1, found[3].second - 1});
  std::vector<Assignment> changes{assignment(found[1], method + found.str(3))};
  if (values.size() > 1 && has({values.front()}, R"(^[\w.]+$)"))
    changes.push_back(
        assignment(values.front(),
                   method + '(' + boost::join(std::vector(values.begin() + 1, values.end()), ",") + ')'));
  return changes;
}

/// The statements of a line, without the `if …:` or the `then` in front of them.
std::vector<std::string> statements_in(const std::string& line) {
  static const regex separator = with_groups(
      R"((?:^|;|&&|\|\|)\s*(?:(?:(?:el)?if|else|while|with|try|except)\b(?:[^:;()\[\]{}]++|(?&group))*+:\s*)"
      R"(|(?:then|else|do|export|local)\s+)?|:\s(?=\s*setattr))");
  return {boost::sregex_token_iterator(line.begin(), line.end(), separator, -1), {}};
}

/// A loop that reads no file cannot restore anything, and nor can a function that saves. What either does
/// only sometimes may be a late beginning.
bool is_in_training(const Lines& lines, std::size_t index) {
  static const regex sometimes(R"(^\s*(?:if|elif|else|except)\b|setdefault)");
  static const regex training(
      R"(\b(?:while|until)\b|^\s*for\b.*(?:range\(|count\(|seq |[lL]oader|batch)|\bdef save)");
  for (std::optional at = index; at; at = header_of(lines, *at)) {
    if (regex_search(lines[*at], sometimes)) return false;
    if (!regex_search(lines[*at], training)) continue;
    std::size_t end = *at + 1;
    while (end < lines.size() && indent_of(lines[end]) > indent_of(lines[*at]) &&
           !regex_search(lines[end], file_reading()))
      ++end;
    return end == lines.size() || indent_of(lines[end]) <= indent_of(lines[*at]);
  }
  return false;
}

/// What the line's calls give to the script's own functions.
std::vector<Assignment> arguments_in(const std::string& line, const Functions& functions) {
  static const regex call = with_groups(R"((?<!def )\b(\w+)(?=\()(?=((?&group))))");
  static const regex keyword(R"(^(\w+)\s*=(?!=)(.*))");
  static const regex name(R"(\W*(\w*).*)");
  std::vector<Assignment> passed;
  for (boost::sregex_iterator found(line.begin(), line.end(), call), end; found != end; ++found) {
    const std::vector<std::string> values = parts_of({(*found)[2].first + 1, (*found)[2].second - 1});
    for (auto [known, last] = functions.parameters.equal_range(found->str(1)); known != last; ++known) {
      for (std::size_t at = 0; at < std::min(values.size(), known->second.size()); ++at) {
        boost::smatch named;
        passed.push_back(regex_search(values[at], named, keyword)
                             ? assignment(named[1], named[2])
                             : assignment(regex_replace(known->second[at], name, "$1"), values[at]));
      }
    }
  }
  return passed;
}

}  // namespace

Names words_in(const std::string& text) {
  static const regex word(R"(\b(?!(?:self|vars|else)\b)[A-Za-z_]\w*)");
  return {boost::sregex_token_iterator(text.begin(), text.end(), word), {}};
}

std::vector<Assignment> assignments_of(const Lines& lines) {
  static const regex opens_to_read(
      R"(\bopen\((?!.*["'][wax]b?["']).*\bas (\w+)|(\w+)\s*=\s*[\w.]*\bopen\((?!.*["'][wax]b?["']))");
  const Functions functions = functions_in(lines);
  std::vector<Assignment> all;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    std::vector<Assignment> found = arguments_in(lines[index], functions);
    if (boost::smatch file; regex_search(lines[index], file, opens_to_read))
      found.push_back({.targets = {file.str(1) + file.str(2)}, .loads = true});
    for (const std::string& statement : statements_in(lines[index]))
      std::ranges::move(assignments_in(statement, functions, functions.places[index]),
                        std::back_inserter(found));
    const bool trains = !found.empty() && is_in_training(lines, index);
    for (Assignment& one : found) all.emplace_back(std::move(one)).is_in_training = trains;
  }
  return all;
}

}  // namespace ratchet::script
