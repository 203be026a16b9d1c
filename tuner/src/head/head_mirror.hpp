#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "head/run.hpp"
#include "mirror/mirror.hpp"

namespace ratchet::head {

/// A head's mirror, if it has one, and what that means for its folder and its machines.
class HeadMirror {
 public:
  /// `provider_folder` is the name of that folder inside the head's. Throws InputError.
  HeadMirror(const RunOptions& options, std::filesystem::path provider_folder, bool has_queue);

  /// Null without a mirror.
  mirror::Mirror* get() const { return mirror_.get(); }
  std::filesystem::path provider_folder() const { return folder_.root() / provider_folder_; }
  std::shared_ptr<store::ChangeLog> log_for(const store::Folder& experiment) const;

  /// The caller has locked the folder. Restores it if it is missing.
  void open(const std::function<void(std::string)>& say);
  /// The folder has its experiment or its queue now. Call it before the provider begins.
  void start(const std::function<void(std::string)>& warn);

 private:
  store::Folder folder_;
  std::optional<RunOptions::Listen> listen_;
  std::filesystem::path provider_folder_;
  bool has_provider_;
  std::uint64_t head_id_ = 0;
  std::unique_ptr<mirror::Mirror> mirror_;
};

}  // namespace ratchet::head
