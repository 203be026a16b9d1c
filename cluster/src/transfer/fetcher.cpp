#include "transfer/fetcher.hpp"

#include <algorithm>
#include <utility>

#include "os/scratch.hpp"

namespace ratchet::transfer {
namespace {

constexpr std::size_t kWidestWindow = 16;  // chunks
constexpr std::size_t kAllWindows = 48;
constexpr Seconds kFirstPatience = 2;
constexpr Seconds kLongestPatience = 30;

/// Spans, cut into numbered chunks. They are not listed, since a peer may claim any size.
class Chunks {
 public:
  void add(const Span& span) {
    spans_[size_] = span;
    size_ += (span.length + kChunkBytes - 1) / kChunkBytes;
  }

  std::size_t size() const { return size_; }

  Span operator[](std::size_t number) const {
    const auto& [first, span] = *std::prev(spans_.upper_bound(number));
    const std::uint64_t skipped = (number - first) * kChunkBytes;
    return {span.offset + skipped, std::min<std::uint64_t>(kChunkBytes, span.length - skipped)};
  }

 private:
  std::map<std::size_t, Span> spans_;  ///< by the number of their first chunk
  std::size_t size_ = 0;
};

}  // namespace

struct Fetcher::Transfer {
  explicit Transfer(Order given) : order(std::move(given)), writer(order.target, order.write_through) {}

  Order order;
  FolderWriter writer;  ///< only lanes touch it
  bool broken = false;  ///< likewise

  bool planned = false;
  bool abandoned = false;
  bool over = false;
  Chunks chunks;
  std::size_t asked = 0;
  std::size_t received = 0;
  std::size_t written = 0;
  Seconds moved_at = 0;
  Seconds patience = kFirstPatience;

  void plan() {
    for (const Span& span : writer.begin(order.known)) chunks.add(span);
  }
};

Fetcher::Fetcher(os::Loop& loop)
    : timer_(loop, [this] { repeat_overdue(); }), copying_(loop), writing_(loop) {}

void Fetcher::fetch(Order order) {
  const auto transfer = std::make_shared<Transfer>(std::move(order));
  if (transfers_.empty()) timer_.set_in(kFirstPatience / 2);
  transfers_[transfer->order.transfer] = transfer;
  copying_.attempt([transfer] { transfer->plan(); },
                   [this, transfer](const std::exception_ptr& error) {
                     transfer->planned = true;
                     error ? fail(transfer, error) : advance(transfer);
                   });
}

void Fetcher::abandon(TransferId transfer) {
  const auto found = transfers_.find(transfer);
  if (found == transfers_.end()) return;
  const Handle handle = found->second;
  handle->abandoned = true;
  if (handle->planned && handle->received < handle->chunks.size()) advance(handle);
}

void Fetcher::advance(const Handle& transfer) {
  if (transfer->over) return;
  const std::size_t count = transfer->chunks.size();
  if (transfer->written == count) {
    transfer->over = true;
    transfers_.erase(transfer->order.transfer);
    return transfer->order.done(nullptr);
  }
  if (transfer->abandoned && transfer->received < count)
    return fail(transfer, std::make_exception_ptr(Unavailable("the transfer was broken off")));

  const std::size_t window = std::clamp<std::size_t>(kAllWindows / transfers_.size(), 1, kWidestWindow);
  if (transfer->asked == transfer->received) transfer->moved_at = os::now();
  for (; transfer->asked < std::min(count, transfer->written + window); ++transfer->asked) {
    const Span chunk = transfer->chunks[transfer->asked];
    transfer->order.ask({transfer->order.transfer, chunk.offset, chunk.length});
  }
}

void Fetcher::on_chunk(msg::Chunk chunk) {
  const auto found = transfers_.find(chunk.transfer);
  if (found == transfers_.end()) return;
  const Handle transfer = found->second;
  if (!transfer->planned || transfer->received == transfer->chunks.size()) return;
  const Span expected = transfer->chunks[transfer->received];
  if (chunk.offset != expected.offset) return;
  if (chunk.damaged) return fail(transfer, std::make_exception_ptr(DamagedFile(chunk.error)));
  if (chunk.bytes.size() != expected.length)
    return fail(transfer, std::make_exception_ptr(Unavailable(chunk.error)));

  transfer->asked = std::max(transfer->asked, ++transfer->received);
  transfer->moved_at = os::now();
  writing_.attempt(
      [transfer, bytes = std::move(chunk.bytes)] {
        if (std::exchange(transfer->broken, true)) return;
        transfer->writer.write(bytes);
        transfer->broken = false;
      },
      [this, transfer](const std::exception_ptr& error) {
        ++transfer->written;
        error ? fail(transfer, error) : advance(transfer);
      });
}

void Fetcher::fail(const Handle& transfer, const std::exception_ptr& error) {
  if (std::exchange(transfer->over, true)) return;
  transfers_.erase(transfer->order.transfer);
  writing_.run([transfer] { os::remove_quietly(transfer->order.target.folder); },
               [transfer, error] { transfer->order.done(error); });
}

void Fetcher::repeat() {
  for (const auto& [id, transfer] : std::map(transfers_)) {
    if (transfer->asked == transfer->received) continue;
    transfer->asked = transfer->received;
    advance(transfer);
  }
}

// Patience grows and never shrinks: on a slow link, repeats that were not needed would crowd out the rest.
void Fetcher::repeat_overdue() {
  for (const auto& [id, transfer] : std::map(transfers_)) {
    if (transfer->asked == transfer->received || os::now() < transfer->moved_at + transfer->patience)
      continue;
    transfer->patience = std::min(2 * transfer->patience, kLongestPatience);
    transfer->asked = transfer->received;
    advance(transfer);
  }
  if (!transfers_.empty()) timer_.set_in(kFirstPatience / 2);
}

}  // namespace ratchet::transfer
