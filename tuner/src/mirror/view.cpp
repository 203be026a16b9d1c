#include "mirror/view.hpp"

#include "store/queue_file.hpp"

#include <ratchet/experiment.hpp>

namespace ratchet::mirror {

namespace fs = std::filesystem;

View::View(const std::string& path, const Warn& warn)
    : scratch_(fs::temp_directory_path()), head_(scratch_.path() / "head"), folder_(head_) {
  Address address = Address::parse(path);
  address_ = address.text;
  const auto has_states = [&] {
    return std::ranges::count(archive_.emplace(address, Place::Limits(), head_.mirror()).place().top(),
                              "states") > 0;
  };
  if (!has_states()) {
    const std::size_t slash = address.text.rfind('/');
    prefix_ = address.text.substr(slash + 1) + '/';
    address.text.resize(slash);
    if (address.text.empty() || address.text.ends_with('/') || !has_states())
      throw InputError("there is no experiment in " + address_ + ": it holds no state of a mirror");
  }
  History history(archive_.value());
  const std::string named = prefix_;
  state_ = use_newest_state(archive_.value(), history, warn, [&](const History::Choice& state) {
    if (named.empty() && state.inventory.contains(store::kQueueFile)) {
      restore_essentials(archive_.value(), state.inventory, head_, "");
      const std::vector<store::QueueEntry> entries = store::read_queue(head_.root());
      if (entries.empty()) throw InputError("nothing has been submitted to the head of " + address_);
      prefix_ = entries.back().name + '/';
    }
    if (std::ranges::count(prefixes_in(state.inventory), prefix_) == 0)
      throw InputError("the mirror " + address.text + " has no entry " +
                       prefix_.substr(0, prefix_.size() - 1));
    restore_essentials(archive_.value(), state.inventory, head_, prefix_);
  });
  folder_ = store::Folder(head_.root() / prefix_);
  if (named.empty() && !prefix_.empty()) address_ += '/' + folder_.root().filename().string();
}

void View::fetch(const std::set<core::CheckpointName>& checkpoints) {
  std::vector<Backlog::Entry> entries = Backlog::lacking(head_, prefix_, state_.inventory);
  std::erase_if(entries, [&](const Backlog::Entry& entry) {
    return entry.item.kind != Item::Kind::checkpoint || !checkpoints.contains(entry.name);
  });
  restore_now(archive_.value(), std::move(entries), head_.mirror());
  for (const core::CheckpointName& name : checkpoints) {
    if (!fs::exists(folder_.checkpoint(name)))
      throw std::runtime_error("the mirror lacks the checkpoint " +
                               folder_.checkpoint(name).lexically_relative(folder_.root()).string());
  }
}

}  // namespace ratchet::mirror
