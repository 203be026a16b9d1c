#include "os/scratch.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

#include "os/machine.hpp"

namespace ratchet::os {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTemplate = "XXXXXX";

// The host is in the name because a lock on a folder does not reach other clients of a network file system.
std::string prefix() { return "ratchet-scratch-" + host_name() + "-"; }

Descriptor open_folder(const fs::path& path) {
  return Descriptor(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

}  // namespace

Scratch::Scratch(const fs::path& parent) {
  fs::create_directories(parent);
  do {  // a sweep may come between making the folder and locking it
    std::string name = (fs::absolute(parent) / prefix()).string().append(kTemplate);
    if (::mkdtemp(name.data()) == nullptr) throw_errno("cannot make a folder in " + parent.string());
    path_ = name;
    lock_ = open_folder(path_);
    ::flock(lock_.get(), LOCK_EX);
  } while (!fs::exists(path_));
}

Scratch::~Scratch() { remove_quietly(path_); }

bool Scratch::repair() {
  struct stat status {};
  if (::fstat(lock_.get(), &status) != 0 || status.st_nlink > 0) return false;
  std::error_code error;
  fs::create_directories(path_.parent_path(), error);
  if (::mkdir(path_.c_str(), 0700) != 0) return true;
  lock_ = open_folder(path_);
  ::flock(lock_.get(), LOCK_EX);
  return true;
}

void Scratch::sweep(const fs::path& parent) {
  const std::string wanted = prefix();
  std::error_code error;
  for (fs::directory_iterator entry(parent, error), end; !error && entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename().string();
    if (!name.starts_with(wanted) || name.size() != wanted.size() + kTemplate.size()) continue;
    const Descriptor folder = open_folder(entry->path());
    struct stat status {};
    if (folder && ::fstat(folder.get(), &status) == 0 && status.st_uid == ::geteuid() &&
        ::flock(folder.get(), LOCK_EX | LOCK_NB) == 0)
      remove_quietly(entry->path());
  }
}

void remove_quietly(const fs::path& path) {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

}  // namespace ratchet::os
