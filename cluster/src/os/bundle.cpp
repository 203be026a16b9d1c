#include "os/bundle.hpp"

#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>

#include <functional>
#include <string>
#include <vector>

#include "os/machine.hpp"
#include "os/scratch.hpp"

namespace ratchet::os {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLauncher = R"(#!/bin/sh
root=${0%/*}/..
exec "$root/lib/ld.so" --library-path "$root/lib" --argv0 ratchet "$root/libexec/ratchet" "$@"
)";

void copy_libraries(const fs::path& to) {
  std::vector<dl_phdr_info> loaded;
  const auto collect = [](dl_phdr_info* library, std::size_t /*size*/, void* list) {
    static_cast<decltype(loaded)*>(list)->push_back(*library);
    return 0;
  };
  ::dl_iterate_phdr(collect, &loaded);
  for (const dl_phdr_info& library : loaded) {
    const fs::path path = library.dlpi_name;
    if (path.has_parent_path())
      fs::copy_file(path, to / (library.dlpi_addr == ::getauxval(AT_BASE) ? "ld.so" : path.filename()));
  }
}

}  // namespace

fs::path bundle(const fs::path& parent) {
  if (is_bundled()) return installation();
  const std::string version =
      std::to_string(fs::file_size("/proc/self/exe")) + " " +
      std::to_string(fs::last_write_time("/proc/self/exe").time_since_epoch().count());
  fs::path folder = parent / ("bundle-" + std::to_string(std::hash<std::string>()(version)));
  if (fs::exists(folder)) return folder;

  const Scratch scratch(parent);
  const fs::path draft = scratch.path() / "bundle";
  for (const char* part : {"bin", "lib", "libexec", "share/ratchet"}) fs::create_directories(draft / part);
  fs::copy_file("/proc/self/exe", draft / "libexec/ratchet");
  copy_libraries(draft / "lib");
  fs::copy(installation() / "share/ratchet/python", draft / "share/ratchet/python",
           fs::copy_options::recursive);
  File(draft / "bin/ratchet", O_WRONLY | O_CREAT, 0755).write(kLauncher);
  std::error_code error;
  fs::rename(draft, folder, error);
  if (!fs::exists(folder)) throw fs::filesystem_error("cannot make a copy of Ratchet", folder, error);
  return folder;
}

}  // namespace ratchet::os
