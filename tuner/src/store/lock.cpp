#include "store/lock.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <mutex>
#include <set>
#include <sstream>
#include <system_error>
#include <thread>

#include <ratchet/experiment.hpp>

namespace ratchet::store {
namespace {

// A head locks one byte to shut others out, writes its name, and only then locks the byte that readers test,
// so they never see an earlier head's name. On NFS, taking that second lock also flushes the name. A brief
// holder locks a third byte in between.
enum class Byte : off_t { claimed, named, brief };

struct flock range_of(Byte byte) {
  struct flock range {};
  range.l_type = F_WRLCK;
  range.l_whence = SEEK_SET;
  range.l_start = static_cast<off_t>(byte);
  range.l_len = 1;
  return range;
}

bool try_lock(const File& file, Byte byte) {
  struct flock range = range_of(byte);
  if (::fcntl(file.descriptor(), F_OFD_SETLK, &range) == 0) return true;
  if (errno != EAGAIN && errno != EACCES) file.fail("lock");
  return false;
}

bool is_locked(const File& file, Byte byte) {
  struct flock range = range_of(byte);
  if (::fcntl(file.descriptor(), F_OFD_GETLK, &range) != 0) file.fail("test the lock on");
  return range.l_type != F_UNLCK;
}

std::string this_host() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

/// The folders that this process has locked. It knows them for its own, even if its host is renamed.
class OwnFolders {
 public:
  void add(const Folder& folder) {
    const std::scoped_lock guard(mutex_);
    roots_.insert(std::filesystem::absolute(folder.root()));
  }
  bool contains(const Folder& folder) {
    const std::scoped_lock guard(mutex_);
    return roots_.contains(std::filesystem::absolute(folder.root()));
  }

 private:
  std::mutex mutex_;
  std::set<std::filesystem::path> roots_;
};

OwnFolders& own_folders() {
  static OwnFolders folders;
  return folders;
}

File open_lock_file(const Folder& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder.root(), error);
  if (error) throw InputError("cannot create " + folder.root().string() + ": " + error.message());
  return {folder.lock_file(), O_RDWR | O_CREAT};
}

}  // namespace

Lock::Lock(const Folder& folder, Term term) : file_(open_lock_file(folder)) {
  using namespace std::chrono_literals;
  const auto began_at = std::chrono::steady_clock::now();
  auto patience = began_at + 2s;
  while (!try_lock(file_, Byte::claimed)) {
    const std::optional<Owner> owner = owner_of(folder);
    const bool is_brief = is_locked(file_, Byte::brief);
    if (is_brief) patience = std::min(std::chrono::steady_clock::now() + 2s, began_at + 5min);
    // A brief holder may have left between the two tests.
    if ((owner && !is_brief && owner == owner_of(folder)) || std::chrono::steady_clock::now() > patience) {
      const std::string who = owner ? ": process " + std::to_string(owner->pid) + " on " + owner->host : "";
      throw InputError(folder.root().string() + " is in use by another head" + who +
                       "; stop that one, or choose another folder with --dir");
    }
    std::this_thread::sleep_for(1ms);  // The holder is about to write its name, or to leave.
  }
  if (term == Term::brief && !try_lock(file_, Byte::brief)) file_.fail("lock");
  // Written over the old name, since truncating is slow on some disks; readers stop at the line break.
  file_.write(std::to_string(::getpid()) + " " + this_host() + "\n");
  if (!try_lock(file_, Byte::named)) file_.fail("lock");
  own_folders().add(folder);
}

std::optional<Owner> owner_of(const Folder& folder) {
  const std::optional<File> tested = File::if_present(folder.lock_file());
  if (!tested || !is_locked(*tested, Byte::named)) return std::nullopt;

  // Opening again makes an NFS client drop what it has cached.
  std::array<char, 512> buffer{};
  std::istringstream line{std::string(File(folder.lock_file(), O_RDONLY).read(buffer))};
  Owner owner;
  line >> owner.pid;
  std::getline(line.ignore(), owner.host);
  owner.on_this_host =
      owner.host == this_host() || (owner.pid == ::getpid() && own_folders().contains(folder));
  return owner;
}

}  // namespace ratchet::store
