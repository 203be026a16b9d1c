#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "job/exec_channel.hpp"
#include "job/keeper.hpp"
#include "job/launch.hpp"

namespace ratchet::worker {

/// The worker's side of one `ratchet exec`. Destroying it kills the command, unless that has ended.
class ExecServer {
 public:
  /// `launch` is null if the attempt has no environment here.
  ExecServer(os::Loop& loop, std::shared_ptr<const job::Launch> launch,
             std::function<void(std::string)> send);

  void on_packet(const std::string& packet) { channel_.on_packet(packet); }

 private:
  using Kind = job::ExecChannel::Kind;

  struct Output {
    Kind kind;
    os::Descriptor source;
    os::Loop::Subscription readable;
  };

  void on_message(Kind kind, const std::string& bytes);
  void start(std::vector<std::string> words);
  void resize(const std::string& size) const;
  void write_input();
  void pass_output();
  void on_exit();

  os::Loop& loop_;
  std::shared_ptr<const job::Launch> launch_;
  job::ExecChannel channel_;
  std::optional<job::KeeperChild> process_;
  os::Loop::Subscription exit_;
  os::Descriptor input_;
  std::string unwritten_;
  os::Timer retry_;
  std::array<Output, 2> outputs_{{{Kind::output}, {Kind::errors}}};
  std::optional<std::pair<Kind, std::string>> last_word_;
  int reads_after_exit_ = 0;
};

}  // namespace ratchet::worker
