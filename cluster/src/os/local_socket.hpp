#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "os/file.hpp"

// Between processes of one machine. The calls block, and throw std::system_error.
namespace ratchet::os {

// Unix stream sockets, at a path of any length.
Descriptor listen_at(const std::filesystem::path& path);
Descriptor connect_to(const std::filesystem::path& path);
Descriptor accept_from(const Descriptor& listener);
/// The id of the process that has connected, as this one sees it; 0 if it cannot be seen from here.
int peer_process(const Descriptor& socket);

struct LocalMessage {
  std::vector<std::string> words;
  std::vector<Descriptor> descriptors;
};

/// No word may hold a zero byte. False if the peer is gone.
bool send_message(const Descriptor& socket, const std::vector<std::string>& words,
                  const std::vector<int>& descriptors = {});
/// None once the peer is gone.
std::optional<LocalMessage> receive_message(const Descriptor& socket);

/// Each word followed by a zero byte, and back.
std::string join_words(const std::vector<std::string>& words);
std::vector<std::string> split_words(const std::string& text);

/// Blocks the signals, and gives a descriptor from which `next_signal` takes them, or 0 if there is none.
Descriptor catch_signals(const std::vector<int>& signals);
int next_signal(const Descriptor& caught);

}  // namespace ratchet::os
