// A mirror in a bucket, or on another machine through SFTP.
#include <sys/wait.h>

#include <optional>
#include <sstream>

#include <ratchet/experiment.hpp>

#include "job/rclone.hpp"
#include "mirror/place.hpp"
#include "mirror/ssh_settings.hpp"

namespace ratchet::mirror {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

/// rclone's own tries take minutes if a server accepts connections and then says nothing.
constexpr Seconds kLongestFirstCall = 30;

class RclonePlace final : public Place {
 public:
  RclonePlace(Address address, const Limits& limits) : address_(std::move(address)), limits_(limits) {
    if (!os::find_program("rclone"))
      throw InputError(address_.text + " needs rclone, which is not installed, or not in PATH");
    const std::string rest = address_.text.substr(address_.text.find("://") + 3);
    if (address_.kind == Address::Kind::bucket) {
      remote_ = job::rclone_path(job::Url::parse(address_.text));
      return;
    }
    authority_ = rest.substr(0, rest.find('/'));
    const std::string path = rest.substr(authority_.size());
    remote_ = ":sftp:" + (path.starts_with("/~/") ? path.substr(3) : path);
  }

  std::vector<std::string> top() override {
    std::istringstream lines(rclone({"lsf", "--dir-slash=false", remote_}, {}, false, kLongestFirstCall));
    Words names;
    for (std::string name; std::getline(lines, name);) names.push_back(name);
    return names;
  }

  std::map<std::string, std::uint64_t> list(const std::string& folder) override {
    std::istringstream lines(rclone(
        {"lsf", "--recursive", "--files-only", "--format=sp", "--separator= ", remote_ + "/" + folder}));
    std::map<std::string, std::uint64_t> sizes;
    std::string name;
    for (std::uint64_t size = 0; lines >> size && std::getline(lines.ignore(), name);) sizes[name] = size;
    return sizes;
  }

  void upload(const fs::path& from, const Words& names) override {
    for_names({"copy", "--size-only", from, remote_}, names, true);
  }

  void download(const Words& names, const fs::path& to) override {
    for_names({"copy", "--ignore-checksum", remote_, to}, names);
  }

  void remove(const Words& names) override { for_names({"delete", remote_}, names); }

 private:
  void for_names(Words words, const Words& names, bool writes = false) {
    if (names.empty()) return;
    std::string input;
    for (const std::string& name : names) input.append(name).append("\n");
    // sshd turns away connections from the tenth on that are still logging in.
    const std::string at_once = address_.kind == Address::Kind::ssh ? "4" : "16";
    words.insert(words.end(),
                 {"--files-from-raw=-", "--no-traverse", "--transfers=" + at_once, "--checkers=" + at_once});
    rclone(std::move(words), std::move(input), writes);
  }

  const os::Environment& environment() {
    if (environment_) return *environment_;
    environment_ =
        address_.kind == Address::Kind::ssh
            ? sftp_environment(authority_, limits_)
            : job::rclone_environment(job::Url::parse(address_.text), os::this_environment(), address_.cloud);
    environment_->insert(
        {{"RCLONE_CONTIMEOUT", "10s"}, {"RCLONE_TIMEOUT", "30s"}, {"RCLONE_LOW_LEVEL_RETRIES", "3"}});
    return *environment_;
  }

  /// A folder that is not there is empty, unless it is to be written.
  std::string rclone(Words words, std::string input = {}, bool writes = false, Seconds limit = kForever) {
    constexpr int kNoSuchFolder = 3;
    words.insert(words.begin(), {"rclone", "--log-format=", "--log-level=ERROR", "--retries=1"});
    os::CommandResult outcome = os::run({.argv = std::move(words),
                                         .input = std::move(input),
                                         .environment = environment(),
                                         .limit = std::min(limit, limits_.call),
                                         .interruption = limits_.interruption});
    if (outcome.status == 0) return std::move(outcome.out);
    if (!writes && WIFEXITED(outcome.status) && WEXITSTATUS(outcome.status) == kNoSuchFolder) return {};
    environment_.reset();
    throw std::runtime_error(job::rclone_complaint(std::move(outcome)));
  }

  Address address_;
  Limits limits_;
  std::string authority_;
  std::string remote_;
  std::optional<os::Environment> environment_;
};

}  // namespace

std::unique_ptr<Place> make_rclone_place(const Address& address, const Place::Limits& limits) {
  return std::make_unique<RclonePlace>(address, limits);
}

}  // namespace ratchet::mirror
