#include "head/pins.hpp"

#include <sstream>

#include "job/redactor.hpp"
#include "job/url.hpp"

namespace ratchet::head {
namespace {

constexpr Seconds kLimit = 30;
constexpr std::size_t kShortestCommit = 7;

std::string commit_of(const std::string& repository, const std::string& revision,
                      const os::Environment& environment, const os::Interruption* interruption) {
  std::istringstream lines(
      os::output_of({.argv = {"git", "ls-remote", "--", repository, revision, revision + "^{}"},
                     .environment = environment,
                     .folder = "/",
                     .limit = kLimit,
                     .interruption = interruption}));
  std::map<std::string, std::string> commits;
  for (std::string commit, name; lines >> commit >> name;) commits[name] = commit;
  // In git's own order. `^{}` is the commit that an annotated tag points to.
  for (const char* prefix : {"", "refs/", "refs/tags/", "refs/heads/"}) {
    for (const char* suffix : {"^{}", ""}) {
      if (const auto found = commits.find(prefix + revision + suffix); found != commits.end())
        return found->second;
    }
  }
  if (revision.size() >= kShortestCommit &&
      revision.find_first_not_of("0123456789abcdef") == std::string::npos)
    return revision;
  throw std::runtime_error(revision == "HEAD" ? "it has no default branch; give a `revision`"
                                              : "it has no branch or tag `" + revision + "`");
}

}  // namespace

void pin_imports(Experiment& experiment, const os::Interruption* interruption) {
  os::Environment environment = job::tool_variables(experiment.env);
  std::vector<std::string> secrets;
  for (const auto& [name, value] : experiment.secrets) {
    secrets.push_back(name);
    if (!value.empty()) environment[name] = value;
  }
  environment.merge(os::this_environment());
  for (Experiment::Data& import : experiment.imports) {
    const job::Url url = job::Url::parse(import.url);
    if (url.kind != job::Url::Kind::git || !import.commit.empty()) continue;
    try {
      import.commit = commit_of(url.target, import.revision.empty() ? "HEAD" : import.revision, environment,
                                interruption);
    } catch (const os::Interruption::Raised&) {
      throw;
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(
          "cannot import " + import.url + ": " +
          job::without_passwords(job::Redactor(environment, secrets).clean(error.what())));
    }
  }
}

}  // namespace ratchet::head
