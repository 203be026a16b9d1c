#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "os/command.hpp"

namespace ratchet::mirror {

/// Where a mirror is.
struct Address {
  enum class Kind { path, ssh, bucket };

  /// Throws InputError. `cloud` is "aws" or "gcp" if this machine is known to be one of that cloud's.
  static Address parse(const std::string& text, std::string cloud = {});

  Kind kind = Kind::path;
  std::string text;  ///< the URL, or the absolute path
  std::string cloud;
};

/// Named files at an address. The calls block, and throw std::runtime_error if it cannot be reached. A name
/// is a relative path. One thread at a time may use it.
class Place {
 public:
  struct Limits {
    const os::Interruption* interruption = nullptr;
    Seconds call = kForever;
  };

  virtual ~Place() = default;

  /// The names at its top, of files and of folders.
  virtual std::vector<std::string> top() = 0;
  /// The sizes of all files below a folder, by their names from that folder on.
  virtual std::map<std::string, std::uint64_t> list(const std::string& folder) = 0;
  /// Each is durable on return. One that is there with the same size is left alone.
  virtual void upload(const std::filesystem::path& from, const std::vector<std::string>& names) = 0;
  /// These two pass over a name that is not there.
  virtual void download(const std::vector<std::string>& names, const std::filesystem::path& to) = 0;
  virtual void remove(const std::vector<std::string>& names) = 0;
  /// Comes before a term's first upload.
  virtual void prepare() {}
};

std::unique_ptr<Place> place_at(const Address& address, const Place::Limits& limits);

std::unique_ptr<Place> make_folder_place(const Address& address, const Place::Limits& limits);
std::unique_ptr<Place> make_rclone_place(const Address& address, const Place::Limits& limits);

}  // namespace ratchet::mirror
