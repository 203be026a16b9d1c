#include "os/local_socket.hpp"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <sstream>

namespace ratchet::os {
namespace {

/// Room for eight descriptors.
struct alignas(cmsghdr) Control : std::array<char, CMSG_SPACE(8 * sizeof(int))> {};

// A socket's address holds 107 bytes, so it goes by way of a descriptor of its folder.
Descriptor open_socket(const std::filesystem::path& path, int (*attach)(int, const sockaddr*, socklen_t)) {
  const File folder(path.parent_path(), O_PATH);
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::string name =
      "/proc/self/fd/" + std::to_string(folder.descriptor()) + '/' + path.filename().string();
  name.copy(address.sun_path, sizeof address.sun_path - 1);
  Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!socket || attach(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    throw_errno("cannot use " + path.string());
  return socket;
}

}  // namespace

Descriptor listen_at(const std::filesystem::path& path) {
  Descriptor socket = open_socket(path, ::bind);
  if (::listen(socket.get(), SOMAXCONN) != 0) throw_errno("cannot listen on " + path.string());
  return socket;
}

Descriptor connect_to(const std::filesystem::path& path) { return open_socket(path, ::connect); }

Descriptor accept_from(const Descriptor& listener) {
  return Descriptor(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
}

int peer_process(const Descriptor& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
    throw_errno("cannot ask a socket");
  return peer.pid;
}

std::string join_words(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) text.append(word).push_back('\0');
  return text;
}

std::vector<std::string> split_words(const std::string& text) {
  std::vector<std::string> words;
  std::istringstream stream(text);
  for (std::string word; std::getline(stream, word, '\0');) words.push_back(word);
  return words;
}

bool send_message(const Descriptor& socket, const std::vector<std::string>& words,
                  const std::vector<int>& descriptors) {
  std::string text = join_words(words);
  std::size_t size = text.size();
  std::array<iovec, 2> parts{{{&size, sizeof size}, {text.data(), size}}};
  msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  Control control{};
  if (const std::size_t bytes = descriptors.size() * sizeof(int); bytes > 0) {
    const cmsghdr header{.cmsg_len = CMSG_LEN(bytes), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(control.data(), &header, sizeof header);
    std::memcpy(control.data() + CMSG_LEN(0), descriptors.data(), bytes);
    message.msg_control = control.data();
    message.msg_controllen = CMSG_SPACE(bytes);
  }
  return ::sendmsg(socket.get(), &message, MSG_NOSIGNAL) == static_cast<ssize_t>(sizeof size + size);
}

std::optional<LocalMessage> receive_message(const Descriptor& socket) {
  std::size_t size = 0;
  iovec part{&size, sizeof size};
  Control control{};
  msghdr message{
      .msg_iov = &part, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  if (::recvmsg(socket.get(), &message, MSG_WAITALL | MSG_CMSG_CLOEXEC) != sizeof size) return std::nullopt;
  LocalMessage received;
  if (const cmsghdr* header = CMSG_FIRSTHDR(&message)) {
    for (std::size_t at = CMSG_LEN(0); at < header->cmsg_len; at += sizeof(int)) {
      int descriptor = -1;
      std::memcpy(&descriptor, control.data() + at, sizeof descriptor);
      received.descriptors.emplace_back(descriptor);
    }
  }
  std::string text(size, '\0');
  if (size > 0 && ::recv(socket.get(), text.data(), size, MSG_WAITALL) != std::ssize(text))
    return std::nullopt;
  received.words = split_words(text);
  return received;
}

Descriptor catch_signals(const std::vector<int>& signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  sigprocmask(SIG_BLOCK, &set, nullptr);
  Descriptor caught(::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!caught) throw_errno("cannot catch signals");
  return caught;
}

int next_signal(const Descriptor& caught) {
  signalfd_siginfo signal{};
  return ::read(caught.get(), &signal, sizeof signal) > 0 ? static_cast<int>(signal.ssi_signo) : 0;
}

}  // namespace ratchet::os
