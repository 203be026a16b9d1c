#include "head/head_mirror.hpp"

#include "head/rental_file.hpp"
#include "mirror/lineage_file.hpp"
#include "os/machine.hpp"
#include "os/scratch.hpp"
#include "providers/ownership.hpp"
#include "store/mirror_lag.hpp"
#include "transport/listener.hpp"

namespace ratchet::head {

namespace {

/// A head that is going to be refused must not take the mirror from one that works.
void require_address(const RunOptions::Listen& where) {
  const os::Scratch scratch("/tmp");
  os::Loop loop;
  try {
    transport::Listener(loop, scratch.path() / "probe", {})
        .listen(where.host, where.port, transport::Keys::generate());
  } catch (const std::system_error& error) {
    throw InputError(error.what());
  }
}

}  // namespace

HeadMirror::HeadMirror(const RunOptions& options, std::filesystem::path provider_folder, bool has_queue)
    : folder_(options.dir),
      listen_(options.listen),
      provider_folder_(std::move(provider_folder)),
      has_provider_(options.cluster) {
  if (options.mirror.empty()) {
    if (!options.fresh) mirror::require_restored(folder_);
    return;
  }
  mirror_ = std::make_unique<mirror::Mirror>(
      mirror::Mirror::Terms{mirror::Address::parse(options.mirror, options.cloud), folder_, has_queue,
                            RentalFile(provider_folder_).path()});
}

std::shared_ptr<store::ChangeLog> HeadMirror::log_for(const store::Folder& experiment) const {
  return mirror_ ? mirror_->log_for(experiment) : nullptr;
}

// The mirror has the head's id before any machine is named after it.
void HeadMirror::open(const std::function<void(std::string)>& say) {
  os::Scratch::sweep(folder_.root());  // A backup that was cut short leaves links to old checkpoints.
  if (!mirror_) return;
  if (listen_) require_address(*listen_);
  if (has_provider_)
    head_id_ = std::filesystem::exists(provider_folder() / "head-id") ? providers::head_id(provider_folder())
                                                                      : os::random_bits();
  mirror_->open(head_id_, say);
  if (has_provider_ && !mirror_->earlier_heads().empty() && !mirror_->is_folder_missing())
    providers::set_head_ids(provider_folder(), head_id_, mirror_->earlier_heads());
}

void HeadMirror::start(const std::function<void(std::string)>& warn) {
  if (mirror_ && has_provider_)
    providers::set_head_ids(provider_folder(), head_id_, mirror_->earlier_heads());
  if (mirror_) return mirror_->start();
  if (const std::optional<store::MirrorState> state = store::read_mirror_state(folder_))
    warn("this head has no --mirror, so " + state->address + " falls behind");
}

}  // namespace ratchet::head
