#include "dashboard/archive.hpp"

#include <fcntl.h>

#include <algorithm>
#include <ctime>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include "report/best.hpp"

namespace ratchet::dashboard {
namespace {

constexpr std::size_t kBlock = 512;
constexpr std::size_t kNameBytes = 100;
constexpr std::size_t kPieceBytes = 1 << 20;

std::string padding_after(std::uint64_t size) {
  std::string zeros((kBlock - size % kBlock) % kBlock, '\0');
  return zeros;
}

/// Eleven octal digits hold less than 8 GiB. A larger size is in base 256, which the first bit announces.
std::string size_field(std::uint64_t size) {
  if (size >> 33 == 0) return fmt::format("{:011o}", size);
  std::string field(12, '\0');
  field.front() = '\x80';
  for (auto byte = field.rbegin(); size > 0; size >>= 8) *byte++ = static_cast<char>(size & 0xff);
  return field;
}

std::string header(const std::string& name, char type, const ManifestEntry& entry) {
  std::string block(kBlock, '\0');
  const auto put = [&](std::size_t at, std::string_view field) { field.copy(&block[at], field.size()); };
  put(0, name.substr(0, kNameBytes));
  put(100, fmt::format("{:07o}", entry.mode));
  put(108, "0000000");  // the owner
  put(116, "0000000");  // the group
  put(124, size_field(entry.size));
  put(136, fmt::format("{:011o}",
                       entry.modified > 0 ? entry.modified / os::kNanosecondsPerSecond : std::time(nullptr))
               .substr(0, 12));
  put(148, "        ");  // the checksum, as it counts in itself
  put(156, {&type, 1});
  put(157, entry.target.substr(0, kNameBytes));
  put(257, "ustar  ");
  unsigned sum = 0;
  for (const char byte : block) sum += static_cast<unsigned char>(byte);
  put(148, fmt::format("{:06o}", sum) + '\0');
  return block;
}

/// A long name, or a link's long target, is the contents of an entry before the one that it belongs to.
std::string long_name_entry(const std::string& name, char type) {
  if (name.size() < kNameBytes) return {};
  return header("././@LongLink", type, {.size = name.size() + 1}) + name + '\0' +
         padding_after(name.size() + 1);
}

}  // namespace

Archive::Archive(std::filesystem::path folder, Manifest manifest, std::string name, std::string config)
    : folder_(std::move(folder)),
      manifest_(std::move(manifest)),
      name_(std::move(name)),
      config_(std::move(config)) {
  manifest_.insert(manifest_.begin(), {.kind = ManifestEntry::Kind::folder, .mode = 0755});
}

std::string Archive::next() {
  std::string out;
  while (index_ < manifest_.size() && out.size() < kPieceBytes) file_ ? copy_some(out) : begin_entry(out);
  if (index_ == manifest_.size() && !std::exchange(ended_, true)) end(out);
  return out;
}

void Archive::end(std::string& out) const {
  const std::string name = name_ + '/' + report::config_file_beside(manifest_);
  out += long_name_entry(name, 'L') + header(name, '0', {.size = config_.size()});
  out += config_ + padding_after(config_.size()) + std::string(2 * kBlock, '\0');
}

void Archive::begin_entry(std::string& out) {
  const ManifestEntry& entry = manifest_[index_];
  using Kind = ManifestEntry::Kind;
  const std::string name = name_ + '/' + entry.path;
  out += long_name_entry(name, 'L') + long_name_entry(entry.target, 'K');
  out += header(name, entry.kind == Kind::folder ? '5' : entry.kind == Kind::link ? '2' : '0', entry);
  if (entry.kind != Kind::file) {
    ++index_;
  } else {
    file_.emplace(folder_ / entry.path, O_RDONLY);
    copied_ = 0;
  }
}

void Archive::copy_some(std::string& out) {
  const ManifestEntry& entry = manifest_[index_];
  std::string buffer(std::min<std::uint64_t>(entry.size - copied_, kPieceBytes), '\0');
  const std::string_view bytes = file_->read(buffer);
  hasher_.add(bytes);
  out += bytes;
  copied_ += bytes.size();
  if (!bytes.empty() && copied_ < entry.size) return;
  if (hasher_.finish() != entry.hash)
    throw std::runtime_error("the checkpoint is damaged: " + (folder_ / entry.path).string() +
                             " has changed");
  out += padding_after(entry.size);
  file_.reset();
  ++index_;
}

}  // namespace ratchet::dashboard
