#include "control/client.hpp"

#include <chrono>
#include <thread>

#include <stdexcept>
#include <utility>

#include "head/folder_editor.hpp"
#include "os/machine.hpp"
#include "store/lock.hpp"
#include "store/queue_file.hpp"

namespace ratchet::control {

transport::JoinFile Client::join_file() const {
  return transport::JoinFile::read(store::head_of(folder_).join_file());
}

void Client::connect() {
  const transport::JoinFile join = join_file();
  const transport::Address address = join.for_command();
  const auto on_packet = [this](const msg::Packet& packet) {
    if (const auto* refusal = std::get_if<msg::Refusal>(&packet)) throw std::runtime_error(refusal->reason);
    if (const auto* reply = std::get_if<msg::Reply>(&packet)) reply_ = head::decode(*reply);
    loop_.stop();
  };
  const auto on_down = [this,
                        place = address.endpoint + " on " + join.host](transport::Connection::Down /*why*/) {
    problem_ = "no head answers at " + place;
    connection_.reset();
    loop_.stop();
  };
  connection_ = std::make_unique<transport::Connection>(
      loop_, address, transport::Connection::Events{{}, on_packet, on_down});
}

std::optional<head::Reply> Client::ask(const head::Request& request, Seconds patience) {
  try {
    if (!connection_) connect();
  } catch (const transport::BadJoinFile& error) {
    problem_ = error.what();
    return std::nullopt;
  }
  os::Timer timer(loop_, [this] {
    problem_ = "the head does not answer";
    connection_.reset();  // a late reply must not be taken for the next one
    loop_.stop();
  });
  timer.set_in(patience);
  connection_->send(head::encode(request));
  loop_.run();
  if (reply_ && reply_->bad_input) throw InputError(reply_->error);
  if (reply_ && !reply_->error.empty()) throw std::runtime_error("the head says: " + reply_->error);
  return std::exchange(reply_, std::nullopt);
}

store::Folder experiment_at(const std::filesystem::path& path) {
  if (!store::is_head_folder(path)) return store::Folder(path);
  const std::vector<store::QueueEntry> entries = store::read_queue(path);
  if (entries.empty()) throw InputError("nothing has been submitted to the head in " + path.string());
  return store::Folder(path / entries.back().name);
}

store::Folder named_experiment(const std::filesystem::path& path) {
  if (store::is_head_folder(path))
    throw InputError(path.string() + " is a head's folder; name an entry of it, as in " +
                     (path / "NAME").string());
  return store::Folder(path);
}

std::string entry_name(const store::Folder& folder) {
  return std::filesystem::weakly_canonical(folder.root()).filename();
}

std::vector<TrialId> steer(const store::Folder& folder, core::RequestRecord request) {
  constexpr Seconds kPatience = 120;
  constexpr std::chrono::milliseconds kPollInterval{20};
  request.token = os::random_bits() | 1;
  Client client(folder);
  for (Seconds heard_at = os::now(); os::now() < heard_at + kPatience;
       std::this_thread::sleep_for(kPollInterval)) {
    if (!store::owner_of(folder)) {
      if (auto trials = head::edit_folder(folder, request)) return std::move(*trials);
    } else if (auto reply = client.ask(head::SteerRequest{entry_name(folder), request}, kPatience)) {
      if (reply->steered) return std::move(*reply->steered);
      heard_at = os::now();
    }
  }
  throw std::runtime_error("the head cannot be reached (" + client.problem() +
                           "); `ratchet status` shows whether it had taken the request");
}

store::Reader open_reader(const store::Folder& folder) {
  const std::optional<store::Owner> owner = store::owner_of(folder);
  if (!owner || owner->on_this_host) return store::Reader(folder);

  constexpr Seconds kCopyPatience = 300;
  Client client(folder);
  const std::optional<head::Reply> reply = client.ask(head::CopyRequest{entry_name(folder)}, kCopyPatience);
  if (!reply && !store::owner_of(folder)) return store::Reader(folder);
  if (!reply) {
    throw std::runtime_error("this experiment's head runs on " + owner->host +
                             " and cannot be reached from here (" + client.problem() +
                             "); run this command on " + owner->host);
  }
  const std::filesystem::path copy = folder.staging() / std::filesystem::path(reply->copy).filename();
  store::Reader reader(folder, copy);
  std::error_code left_to_the_head;
  std::filesystem::remove(copy, left_to_the_head);
  return reader;
}

}  // namespace ratchet::control
