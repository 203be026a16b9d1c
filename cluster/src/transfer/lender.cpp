#include "transfer/lender.hpp"

#include <fcntl.h>

#include <algorithm>
#include <system_error>
#include <utility>
#include <vector>

namespace ratchet::transfer {

struct Lender::Loan {
  LocalFolder holding;
  std::vector<std::uint64_t> ends;  ///< of each entry, in the stream

  void read(std::uint64_t offset, std::string& into) const {
    for (std::size_t done = 0; done < into.size();) {
      const auto end = std::ranges::upper_bound(ends, offset + done);
      const ManifestEntry& entry = (*holding.manifest)[static_cast<std::size_t>(end - ends.begin())];
      const std::uint64_t left = *end - (offset + done);
      const std::size_t length = std::min<std::uint64_t>(left, into.size() - done);
      const os::File file(holding.folder / entry.path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
      if (file.size() != entry.size || file.read_at(entry.size - left, into.data() + done, length) != length)
        throw DamagedFile("`" + entry.path + "` does not have the size with which it was saved");
      done += length;
    }
  }
};

namespace {

constexpr std::size_t kMostQueued = 4096;

// A damaged file stays damaged, so the checkpoint is given up. Any other error, such as a lack of
// descriptors, may go away.
bool is_damage(const std::error_code& code) {
  return code == std::errc::no_such_file_or_directory || code == std::errc::not_a_directory ||
         code == std::errc::is_a_directory || code == std::errc::too_many_symbolic_link_levels ||
         code == std::errc::io_error || code == std::errc::invalid_seek;
}

}  // namespace

void Lender::lend(TransferId transfer, LocalFolder holding) {
  const auto loan = std::make_shared<Loan>(Loan{std::move(holding), {}});
  std::uint64_t end = 0;
  for (const ManifestEntry& entry : *loan->holding.manifest) loan->ends.push_back(end += entry.size);
  loans_[transfer] = loan;
}

void Lender::serve(const msg::Fetch& fetch, std::function<void(msg::Chunk)> reply) {
  const auto found = loans_.find(fetch.transfer);
  if (found == loans_.end() || found->second->ends.empty() || queued_ >= kMostQueued) return;
  const std::uint64_t size = found->second->ends.back();
  if (fetch.length > kChunkBytes || fetch.offset > size || fetch.length > size - fetch.offset) return;

  const auto chunk = std::make_shared<msg::Chunk>(msg::Chunk{fetch.transfer, fetch.offset});
  const auto read = [loan = found->second, chunk, length = fetch.length] {
    try {
      chunk->bytes.resize(length);
      loan->read(chunk->offset, chunk->bytes);
    } catch (const DamagedFile& damage) {
      *chunk = {chunk->transfer, chunk->offset, {}, damage.what(), true};
    } catch (const std::system_error& error) {
      *chunk = {chunk->transfer, chunk->offset, {}, error.what(), is_damage(error.code())};
    }
  };
  ++queued_;
  reading_.run(read, [this, chunk, answer = std::move(reply)] {
    --queued_;
    if (loans_.contains(chunk->transfer)) answer(std::move(*chunk));
  });
}

}  // namespace ratchet::transfer
