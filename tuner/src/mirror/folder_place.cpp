// A mirror in a folder, such as one on another disk or on NFS.
#include <fcntl.h>

#include <set>

#include "mirror/place.hpp"
#include "store/file.hpp"

namespace ratchet::mirror {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDraft = ".partial";

class FolderPlace final : public Place {
 public:
  FolderPlace(fs::path root, const Limits& limits) : root_(std::move(root)), limits_(limits) {}

  std::vector<std::string> top() override {
    std::vector<std::string> names;
    if (!has(root_)) return names;
    for (const fs::directory_entry& entry : fs::directory_iterator(root_))
      names.push_back(entry.path().filename());
    return names;
  }

  std::map<std::string, std::uint64_t> list(const std::string& folder) override {
    std::map<std::string, std::uint64_t> sizes;
    for_each_file(root_ / folder, [&](const fs::directory_entry& entry) {
      std::error_code pruned;
      const std::uint64_t size = entry.file_size(pruned);
      if (!pruned && entry.path().extension() != kDraft)
        sizes[entry.path().lexically_relative(root_ / folder)] = size;
    });
    return sizes;
  }

  void prepare() override {
    for (fs::path made = root_; !has(made); made = made.parent_path()) unsynced_.insert(made.parent_path());
    fs::create_directories(root_);
    for_each_file(root_, [](const fs::directory_entry& entry) {
      if (entry.path().extension() == kDraft) fs::remove(entry.path());
    });
  }

  void upload(const fs::path& from, const std::vector<std::string>& names) override {
    require_root();
    std::vector<fs::path> drafts;
    for (const std::string& name : names) {
      const fs::path target = root_ / name;
      for (fs::path above = target; above != root_;) unsynced_.insert(above = above.parent_path());
      if (std::error_code absent; fs::file_size(target, absent) == fs::file_size(from / name)) continue;
      fs::create_directories(target.parent_path());
      copy(store::File(from / name, O_RDONLY), drafts.emplace_back(fs::path(target).concat(kDraft)))
          .start_sync();
    }
    for (const fs::path& draft : drafts) os::sync(draft);
    for (const fs::path& draft : drafts) fs::rename(draft, fs::path(draft).replace_extension());
    for (const fs::path& folder : std::exchange(unsynced_, {})) os::sync(folder);
  }

  void download(const std::vector<std::string>& names, const fs::path& to) override {
    for (const std::string& name : names) {
      fs::create_directories((to / name).parent_path());
      if (std::optional<store::File> file = store::File::if_present(root_ / name))
        copy(std::move(*file), to / name);
    }
    if (!names.empty()) require_root();
  }

  void remove(const std::vector<std::string>& names) override {
    require_root();
    std::set<fs::path> folders;
    for (const std::string& name : names) {
      fs::remove(root_ / name);
      folders.insert((root_ / name).parent_path());
    }
    std::error_code not_empty;
    for (const fs::path& folder : folders) fs::remove(folder, not_empty);
  }

 private:
  /// Throws if it cannot tell, or if a file is in the way.
  static bool has(const fs::path& folder) {
    std::error_code error;
    const fs::file_status status = fs::status(folder, error);
    if (error == std::errc::no_such_file_or_directory) return false;
    if (error) throw std::system_error(error, folder.string());
    if (!fs::is_directory(status)) throw std::runtime_error(folder.string() + " is not a folder");
    return true;
  }

  /// A disk that is no longer mounted must not be taken for an empty one.
  void require_root() const {
    if (!has(root_)) throw std::runtime_error(root_.string() + " is gone");
  }

  static void for_each_file(const fs::path& folder, const auto& visit) {
    if (!has(folder)) return;
    std::error_code error;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
      std::error_code pruned;
      entry.is_directory(pruned) ? for_each_file(entry.path(), visit) : visit(entry);
    }
    if (error && error != std::errc::no_such_file_or_directory)
      throw std::system_error(error, folder.string());
  }

  store::File copy(store::File source, const fs::path& to) {
    store::File target(to, O_WRONLY | O_CREAT | O_TRUNC);
    for (std::string_view bytes; !(bytes = source.read(buffer_)).empty();) {
      if (limits_.interruption != nullptr) limits_.interruption->sleep(0);
      target.write(bytes);
    }
    target.flush();
    return target;
  }

  fs::path root_;
  Limits limits_;
  std::set<fs::path> unsynced_;
  std::vector<char> buffer_ = std::vector<char>(256 << 10);
};

}  // namespace

std::unique_ptr<Place> make_folder_place(const Address& address, const Place::Limits& limits) {
  return std::make_unique<FolderPlace>(address.text, limits);
}

}  // namespace ratchet::mirror
