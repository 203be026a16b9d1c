#include "mirror/lineage_file.hpp"

#include <fstream>
#include <sstream>

#include <ratchet/experiment.hpp>

#include "store/file.hpp"
#include "store/queue_file.hpp"

namespace ratchet::mirror {
namespace {

namespace fs = std::filesystem;

void write(const store::Folder& head, const char* name, const std::string& text) {
  if (fs::create_directories(head.mirror())) os::sync(head.root());
  store::replace_file(head.mirror() / name, text, true);
}

}  // namespace

std::optional<Lineage> read_lineage(const store::Folder& head) {
  std::ifstream file(head.mirror() / "lineage");
  Lineage lineage;
  if (!(file >> lineage.identity)) return std::nullopt;
  for (StateId last; file >> last.term.number >> last.term.nonce >> last.number;)
    lineage.known[last.term] = last.number;
  return lineage;
}

void write_lineage(const store::Folder& head, const Lineage& lineage) {
  std::ostringstream text;
  text << lineage.identity << '\n';
  for (const auto& [term, last] : lineage.known)
    text << term.number << ' ' << term.nonce << ' ' << last << '\n';
  write(head, "lineage", text.str());
}

std::string restoring_from(const store::Folder& head) {
  return store::read_file(head.mirror() / "restoring");
}

void set_restoring_from(const store::Folder& head, const std::string& address) {
  write(head, "restoring", address);
}

void require_restored(const store::Folder& folder) {
  const std::string address = restoring_from(store::head_of(folder));
  if (address.empty()) return;
  throw InputError(folder.root().string() + " is being restored, and some of its checkpoints are only in " +
                   address + "; a head with that --mirror fetches the rest");
}

}  // namespace ratchet::mirror
