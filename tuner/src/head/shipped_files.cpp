#include "head/shipped_files.hpp"

#include <stdexcept>
#include <string>

#include "store/queue_file.hpp"
#include "transfer/pack.hpp"

namespace ratchet::head {
namespace {

namespace fs = std::filesystem;

class Copier {
 public:
  explicit Copier(const store::Folder& folder) : folder_(folder) {}

  void copy(const fs::path& from, const fs::path& to) {
    if (fs::is_regular_file(from)) {
      if (++files_ > kMaxCheckpointFiles)
        throw InputError("`files` has more than 100,000 files, which is the limit");
      fs::create_directories(to.parent_path());
      fs::copy_file(from, to, fs::copy_options::skip_existing);
    } else if (fs::is_directory(from) && !fs::equivalent(from, folder_.root()) &&
               !fs::exists(from / folder_.database().filename()) && !store::is_head_folder(from) &&
               from.filename() != "ratchet-heads") {
      fs::create_directories(to);
      for (const fs::directory_entry& entry : fs::directory_iterator(from))
        copy(entry.path(), to / entry.path().filename());
    }
  }

 private:
  const store::Folder& folder_;
  std::size_t files_ = 0;
};

}  // namespace

transfer::LocalFolder freeze_files(const Experiment& experiment, const store::Folder& folder) {
  const fs::path frozen = folder.staging() / "files";
  fs::create_directories(frozen);
  // The experiment file may be among them, with the credentials in its `env`.
  fs::permissions(frozen, fs::perms::owner_all);
  Copier copier(folder);
  for (const std::string& entry : experiment.files) {
    const fs::path source = (experiment.folder / entry).lexically_normal();
    copier.copy(
        source,
        (frozen / source.lexically_relative(experiment.folder.lexically_normal())).lexically_normal());
  }
  return {frozen, transfer::pack(frozen).manifest};
}

}  // namespace ratchet::head
