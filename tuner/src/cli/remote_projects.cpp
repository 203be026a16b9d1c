#include "cli/remote_projects.hpp"

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <sstream>

#include "providers/head_node.hpp"
#include "store/file.hpp"

namespace ratchet::cli {
namespace {

namespace fs = std::filesystem;

fs::path notes_in(const fs::path& here) { return here / ".cluster/projects"; }
fs::path place_of(const providers::RemoteHead& head, const std::string& name) {
  return head.root() / "projects" / name;
}

}  // namespace

fs::path send_project(const providers::RemoteHead& head, const fs::path& here, const std::string& name,
                      const fs::path& folder, const std::vector<std::string>& parts) {
  fs::path project = place_of(head, name);
  std::string script = "umask 077; mkdir -p";  // the experiment file may hold credentials
  for (const std::string& part : parts)
    script.append(" ").append(os::shell_word((project / part).lexically_normal().parent_path().string()));
  const providers::Host host = head.host();
  host.run(script);
  std::ostringstream note;
  note << fs::relative(folder, here);
  for (const std::string& part : parts) {
    host.send(folder / part, (project / part).lexically_normal(),
              {"--copy-links", "--delete", "--exclude=ratchet-heads/", "--exclude=ratchet-results/"});
    note << ' ' << std::quoted(part);
  }
  fs::create_directories(notes_in(here));
  store::write_file(notes_in(here) / name, note.view());
  return project;
}

// The head says so if an entry's project is missing.
void send_projects_again(const providers::RemoteHead& head, const fs::path& here) {
  std::error_code none;
  for (const fs::path& note : std::vector<fs::path>(fs::directory_iterator(notes_in(here), none), {})) {
    std::ifstream words(note);
    fs::path folder;
    words >> folder;
    folder = fs::weakly_canonical(here / folder);
    std::vector<std::string> parts;
    for (std::string part; words >> std::quoted(part);) parts.push_back(part);
    const std::string there = os::shell_word(place_of(head, note.filename()).string());
    if (std::ranges::all_of(parts, [&](const std::string& part) { return fs::exists(folder / part); }) &&
        !head.host().run("[ -d " + there + " ] || answer absent").empty())
      send_project(head, here, note.filename(), folder, parts);
  }
}

}  // namespace ratchet::cli
