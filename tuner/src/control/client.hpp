#pragma once

#include <memory>
#include <optional>

#include "head/requests.hpp"
#include "os/loop.hpp"
#include "store/reader.hpp"
#include "transport/connection.hpp"
#include "transport/join_file.hpp"

namespace ratchet::control {

/// Asks the live head of a folder.
class Client {
 public:
  explicit Client(store::Folder folder) : folder_(std::move(folder)) {}

  /// None if no head answers in time, or it goes away; `problem` then says why. An error in the reply is
  /// thrown, as InputError or std::runtime_error.
  std::optional<head::Reply> ask(const head::Request& request, Seconds patience);
  const std::string& problem() const { return problem_; }

  /// Of the head that it asks. Throws transport::BadJoinFile.
  transport::JoinFile join_file() const;

 private:
  void connect();

  store::Folder folder_;
  os::Loop loop_;
  std::unique_ptr<transport::Connection> connection_;
  std::optional<head::Reply> reply_;
  std::string problem_;
};

/// A lasting head's folder stands for its newest entry. Any other path stays as it is.
store::Folder experiment_at(const std::filesystem::path& path);

/// The same for a change, which must not reach the wrong entry: it throws InputError for a lasting head's
/// folder.
store::Folder named_experiment(const std::filesystem::path& path);

/// The name under which a live head knows the experiment in this folder.
std::string entry_name(const store::Folder& folder);

/// Has a request carried out once, by the folder's head or, if there is none, in the folder itself. A head
/// may start or die meanwhile. Returns the request's trials. Throws InputError if it is wrong.
std::vector<TrialId> steer(const store::Folder& folder, core::RequestRecord request);

/// Opens an experiment for reading. If its head is live on another host, as with a folder on NFS, that head
/// is asked for a copy: SQLite cannot share a database between hosts.
store::Reader open_reader(const store::Folder& folder);

}  // namespace ratchet::control
